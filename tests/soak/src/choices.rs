//! The decisions behind one test case, kept as a tree so that they can be edited and played again.
//!
//! A generator asks for every decision here. Any tree replays to a valid case: a missing decision is zero, which
//! generators make their simplest option, and one out of range is brought into it. Shrinking so needs no knowledge of
//! MLIR, and because each statement has its own subtree, an edit in one does not disturb the next.

use fastrand::Rng;

/// What a subtree decides. A subtree can stand in for another with the same label.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Label {
    #[default]
    Other,
    /// Any number of children, all alike.
    List,
    Statement,
    Expression,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Tree {
    pub label: Label,
    pub draws: Vec<u64>,
    pub children: Vec<Tree>,
}

/// What shrinking makes smaller: the number of nodes first, then the sum of the decisions.
pub type Size = (usize, u128);

impl Tree {
    pub fn size(&self) -> Size {
        let own = (1, self.draws.iter().map(|&draw| u128::from(draw)).sum());
        self.children.iter().map(Self::size).fold(own, |sum, size| (sum.0 + size.0, sum.1 + size.1))
    }
}

/// A subtree that is being decided, with the one that it replays.
#[derive(Default)]
struct Frame {
    source: Tree,
    record: Tree,
}

pub struct Choices {
    /// `None` in a replay.
    rng: Option<Rng>,
    /// Switches some options of every weighted choice off for the whole case. Cases that lack a feature altogether
    /// reach states that an even mix never does (Groce and others, "Swarm Testing", 2012).
    swarm: u64,
    current: Frame,
    enclosing: Vec<Frame>,
}

impl Choices {
    pub fn from_seed(seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        Self { swarm: rng.u64(..), rng: Some(rng), current: Frame::default(), enclosing: Vec::new() }
    }

    pub fn replay(source: Tree) -> Self {
        Self { rng: None, swarm: 0, current: Frame { source, record: Tree::default() }, enclosing: Vec::new() }
    }

    pub fn finish(self) -> Tree {
        self.current.record
    }

    fn draw(&mut self, fresh: impl FnOnce(&mut Rng) -> u64, repair: impl FnOnce(u64) -> u64) -> u64 {
        let Frame { source, record } = &mut self.current;
        let draw = match &mut self.rng {
            Some(rng) => fresh(rng),
            None => repair(source.draws.get(record.draws.len()).copied().unwrap_or(0)),
        };
        record.draws.push(draw);
        draw
    }

    pub fn bits(&mut self) -> u64 {
        self.draw(|rng| rng.u64(..), |draw| draw)
    }

    pub fn below(&mut self, count: usize) -> usize {
        self.draw(|rng| rng.u64(..count as u64), |draw| draw % count as u64) as usize
    }

    /// Both ends are included.
    pub fn between(&mut self, least: i64, greatest: i64) -> i64 {
        least + self.below((greatest - least + 1) as usize) as i64
    }

    pub fn chance(&mut self, percent: u32) -> bool {
        self.draw(|rng| u64::from(rng.u32(..100) < percent), |draw| u64::from(draw != 0 && percent > 0)) == 1
    }

    pub fn pick<T: Clone>(&mut self, options: &[T]) -> T {
        options[self.below(options.len())].clone()
    }

    /// An option of weight zero is never taken, not even in a replay. The first must have a weight.
    pub fn weighted<T: Clone>(&mut self, options: &[(u32, T)]) -> T {
        let mut swarm = Rng::with_seed(self.swarm ^ options.len() as u64);
        let fresh = |rng: &mut Rng| {
            let mut weights: Vec<u32> = options.iter().map(|option| option.0 * u32::from(swarm.u8(..4) > 0)).collect();
            weights[0] = options[0].0;
            let mut left = rng.u32(..weights.iter().sum::<u32>());
            weights.iter().take_while(|&&weight| left.checked_sub(weight).map(|rest| left = rest).is_some()).count()
                as u64
        };
        let allowed = |draw: u64| options.get(draw as usize).is_some_and(|option| option.0 > 0);
        options[self.draw(fresh, |draw| if allowed(draw) { draw } else { 0 }) as usize].1.clone()
    }

    /// Starts a subtree, which lasts until the matching [`Self::close`].
    pub fn open(&mut self, label: Label) {
        let Frame { source, record } = &mut self.current;
        let source = source.children.get_mut(record.children.len()).map(std::mem::take).unwrap_or_default();
        let frame = Frame { source, record: Tree { label, ..Tree::default() } };
        self.enclosing.push(std::mem::replace(&mut self.current, frame));
    }

    /// Starts a list and gives its length, which in a replay may be under `least`. Each item must be one subtree.
    pub fn open_list(&mut self, least: usize, greatest: usize) -> usize {
        self.open(Label::List);
        self.rng.as_mut().map_or(self.current.source.children.len(), |rng| rng.usize(least..=greatest))
    }

    pub fn close(&mut self) {
        let parent = self.enclosing.pop().expect("a subtree is open");
        let child = std::mem::replace(&mut self.current, parent);
        self.current.record.children.push(child.record);
    }
}
