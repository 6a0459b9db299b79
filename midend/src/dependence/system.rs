//! Systems of linear constraints over the integers.
//!
//! Every step only ever admits more points, so "no solution" and the bounds that come out are proofs. Rows are divided
//! by the GCD of their coefficients and rounded, which is where integers rule out more than fractions would
//! (Pugh, "The Omega test", 1991, without its dark shadow).

use smallvec::SmallVec;

use super::Range;
use super::linear::gcd;

/// Elimination can square the number of rows; those past this many are dropped.
const MAX_ROWS: usize = 96;
/// Rows with larger numbers are dropped, so that no later step overflows.
const MAX_MAGNITUDE: u128 = 1 << 110;

/// `constant + Σ coefficients[v] × v`. Missing coefficients are zero.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Row {
    coefficients: SmallVec<[i64; 12]>,
    pub constant: i128,
}

impl Row {
    pub fn constant(constant: i128) -> Self {
        Self { coefficients: SmallVec::new(), constant }
    }

    pub fn variable(variable: usize) -> Self {
        let mut coefficients = SmallVec::from_elem(0, variable + 1);
        coefficients[variable] = 1;
        Self { coefficients, constant: 0 }
    }

    /// `self + factor × other`, unless it is too large.
    pub fn plus_scaled(mut self, other: &Self, factor: i128) -> Option<Self> {
        self.constant = self.constant.checked_add(other.constant.checked_mul(factor)?)?;
        self.coefficients.resize(self.coefficients.len().max(other.coefficients.len()), 0);
        for (own, &added) in self.coefficients.iter_mut().zip(&other.coefficients).filter(|pair| *pair.1 != 0) {
            *own = own.checked_add(added.checked_mul(factor.try_into().ok()?)?)?;
        }
        (self.constant.unsigned_abs() <= MAX_MAGNITUDE).then_some(self)
    }

    fn scaled(&self, factor: i128) -> Option<Self> {
        Self::default().plus_scaled(self, factor)
    }

    fn at(&self, variable: usize) -> i128 {
        self.coefficients.get(variable).map_or(0, |&coefficient| coefficient.into())
    }

    fn terms(&self) -> impl Iterator<Item = (usize, i128)> + '_ {
        self.coefficients.iter().enumerate().filter(|term| *term.1 != 0).map(|(at, &factor)| (at, factor.into()))
    }

    fn divisor(&self) -> i128 {
        self.terms().fold(0, |divisor, term| if divisor == 1 { 1 } else { gcd(divisor, term.1) })
    }

    /// Divides by a common divisor of the coefficients, rounding the constant down.
    fn divide(&mut self, divisor: i128) {
        if divisor > 1 {
            self.coefficients.iter_mut().for_each(|factor| *factor = (i128::from(*factor) / divisor) as i64);
            self.constant = self.constant.div_euclid(divisor);
        }
    }

    /// The combination of `self` and `pivot` without `variable`, in which `self` keeps its sign.
    fn without(&self, variable: usize, pivot: &Self) -> Option<Self> {
        let (own, theirs) = (self.at(variable), pivot.at(variable));
        self.scaled(theirs.abs())?.plus_scaled(pivot, -own * theirs.signum())
    }
}

#[derive(Clone, Debug, Default)]
pub struct System {
    ranges: SmallVec<[Range; 12]>,
    /// Each is zero.
    equalities: Vec<Row>,
    /// Each is at least zero.
    inequalities: Vec<Row>,
}

impl System {
    pub fn variable(&mut self, range: Range) -> Row {
        self.ranges.push(range);
        Row::variable(self.ranges.len() - 1)
    }

    /// What the row can be, by the ranges of its variables alone.
    pub fn range_of(&self, row: &Row) -> Range {
        let mut range = Range::point(row.constant);
        for (variable, factor) in row.terms() {
            let term = self.ranges[variable].scaled(factor);
            // An infinite end must stay so.
            let add = |a: i128, b: i128, end| if a == end || b == end { end } else { a.saturating_add(b) };
            range = Range::new(add(range.min, term.min, i128::MIN), add(range.max, term.max, i128::MAX));
        }
        range
    }

    /// Demands that the row lies in `range`.
    pub fn require(&mut self, row: &Row, range: Range) {
        match range.constant() {
            Some(value) => self.equalities.extend(row.clone().plus_scaled(&Row::constant(value), -1)),
            None => self.inequalities.extend(limits(row, range)),
        }
    }

    /// Bounds on `objective` over the solutions; `None` if there are none.
    pub fn solve(mut self, objective: &Row) -> Option<Range> {
        let target = self.ranges.len();
        // It is substituted last, when the other rows have been rounded.
        self.equalities.splice(..0, objective.clone().plus_scaled(&Row::variable(target), -1));
        let mut pending = std::mem::take(&mut self.inequalities);
        for (variable, &range) in self.ranges.iter().enumerate() {
            pending.extend(limits(&Row::variable(variable), range));
        }
        self.substitute_equalities(&mut pending, target)?;
        let mut rows = Vec::with_capacity(pending.len());
        for row in pending {
            admit(&mut rows, row)?;
        }
        while let Some(variable) = cheapest_variable(&rows, target) {
            let involved: Vec<Row> = rows.extract_if(.., |row| row.at(variable) != 0).collect();
            for lower in involved.iter().filter(|row| row.at(variable) > 0) {
                let uppers = involved.iter().filter(|row| row.at(variable) < 0);
                for row in uppers.filter_map(|upper| lower.without(variable, upper)) {
                    admit(&mut rows, row)?;
                }
            }
        }
        rows.iter().try_fold(Range::ALL, |range, row| match row.at(target) {
            1 => range.intersection(Range::new(-row.constant, i128::MAX)),
            _ => range.intersection(Range::new(i128::MIN, row.constant)),
        })
    }

    /// Removes one variable other than `target` with each equality; `None` if one has no integer solution.
    fn substitute_equalities(&mut self, inequalities: &mut Vec<Row>, target: usize) -> Option<()> {
        while let Some(mut pivot) = self.equalities.pop() {
            let divisor = pivot.divisor();
            if pivot.constant.checked_rem(divisor).unwrap_or(pivot.constant) != 0 {
                return None;
            }
            pivot.divide(divisor);
            let smallest = pivot.terms().filter(|term| term.0 != target).min_by_key(|term| term.1.abs());
            let Some((variable, _)) = smallest else {
                inequalities.extend(limits(&pivot, Range::point(0)));
                continue;
            };
            for rows in [&mut self.equalities, &mut *inequalities] {
                rows.retain_mut(|row| {
                    row.at(variable) == 0 || row.without(variable, &pivot).map(|new| *row = new).is_some()
                });
            }
            inequalities.iter_mut().for_each(|row| row.divide(row.divisor()));
        }
        Some(())
    }
}

/// The inequalities that keep the row in `range`; none for an infinite end.
fn limits(row: &Row, range: Range) -> impl Iterator<Item = Row> {
    let above = row.clone().plus_scaled(&Row::constant(range.min), -1);
    above.into_iter().chain(Row::constant(range.max).plus_scaled(row, -1))
}

/// Adds an inequality unless a parallel one is tighter; `None` if it is plainly false.
fn admit(rows: &mut Vec<Row>, mut row: Row) -> Option<()> {
    let divisor = row.divisor();
    if divisor == 0 {
        return (row.constant >= 0).then_some(());
    }
    row.divide(divisor);
    while row.coefficients.last() == Some(&0) {
        row.coefficients.pop();
    }
    let full = rows.len() >= MAX_ROWS;
    match rows.iter_mut().find(|other| other.coefficients == row.coefficients) {
        Some(other) => other.constant = other.constant.min(row.constant),
        None if full => {}
        None => rows.push(row),
    }
    Some(())
}

/// The variable below `target` whose elimination makes the fewest rows. Those with unit coefficients go first, since
/// removing them loses nothing.
fn cheapest_variable(rows: &[Row], target: usize) -> Option<usize> {
    let costs = (0..target).filter_map(|variable| {
        let (mut lower, mut upper, mut largest) = (0, 0, 0);
        for factor in rows.iter().map(|row| row.at(variable)) {
            (lower, upper) = (lower + usize::from(factor > 0), upper + usize::from(factor < 0));
            largest = factor.abs().max(largest);
        }
        (largest > 0).then_some((largest > 1, lower * upper, variable))
    });
    costs.min().map(|cost| cost.2)
}
