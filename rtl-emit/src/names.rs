//! The one rule that turns any text into a free SystemVerilog identifier.
//!
//! Each character other than an ASCII letter, a digit or `_` becomes `_`. A name that is empty or starts with a digit
//! gets a prefix. One that is a keyword, or is taken, gets the first of `_1`, `_2`, ... that makes it free.

use std::sync::LazyLock;

use rustc_hash::{FxHashMap, FxHashSet};

/// The keywords of IEEE 1800-2017, then the words that Verilator or Icarus reserve besides.
const KEYWORDS: &str = "\
    accept_on alias always always_comb always_ff always_latch and assert assign assume automatic before begin bind bins \
    binsof bit break buf bufif0 bufif1 byte case casex casez cell chandle checker class clocking cmos config const \
    constraint context continue cover covergroup coverpoint cross deassign default defparam design disable dist do edge \
    else end endcase endchecker endclass endclocking endconfig endfunction endgenerate endgroup endinterface endmodule \
    endpackage endprimitive endprogram endproperty endspecify endsequence endtable endtask enum event eventually expect \
    export extends extern final first_match for force foreach forever fork forkjoin function generate genvar global \
    highz0 highz1 if iff ifnone ignore_bins illegal_bins implements implies import incdir include initial inout input \
    inside instance int integer interconnect interface intersect join join_any join_none large let liblist library \
    local localparam logic longint macromodule matches medium modport module nand negedge nettype new nexttime nmos nor \
    noshowcancelled not notif0 notif1 null or output package packed parameter pmos posedge primitive priority program \
    property protected pull0 pull1 pulldown pullup pulsestyle_ondetect pulsestyle_onevent pure rand randc randcase \
    randsequence rcmos real realtime ref reg reject_on release repeat restrict return rnmos rpmos rtran rtranif0 \
    rtranif1 s_always s_eventually s_nexttime s_until s_until_with scalared sequence shortint shortreal showcancelled \
    signed small soft solve specify specparam static string strong strong0 strong1 struct super supply0 supply1 \
    sync_accept_on sync_reject_on table tagged task this throughout time timeprecision timeunit tran tranif0 tranif1 \
    tri tri0 tri1 triand trior trireg type typedef union unique unique0 unsigned until until_with untyped use uwire \
    var vectored virtual void wait wait_order wand weak weak0 weak1 while wildcard wire with within wor xnor xor \
    bool mailbox process semaphore std wone wreal";

static RESERVED: LazyLock<FxHashSet<&str>> = LazyLock::new(|| KEYWORDS.split(' ').collect());

/// With its suffixes, a name stays within the 1,024 characters that every tool must accept.
const LONGEST: usize = 960;

/// The identifiers of one scope.
#[derive(Default)]
pub(crate) struct Names {
    /// An entry `x: 2` stands for `x`, `x_1` and `x_2`. Large circuits have many signals and few stems.
    taken: FxHashMap<String, u32>,
    /// The last number that was given to a family with this stem.
    families: FxHashMap<String, u32>,
}

/// `text` in the characters of an identifier. `prefix` goes before a leading digit.
pub(crate) fn spell(text: &str, prefix: &str) -> String {
    let prefix = if text.chars().next().is_none_or(|first| first.is_ascii_digit()) { prefix } else { "" };
    prefix.chars().chain(text.chars().take(LONGEST).map(|c| if c.is_ascii_alphanumeric() { c } else { '_' })).collect()
}

impl Names {
    fn is_free(&self, name: &str) -> bool {
        let counted = |(stem, digits): (&str, &str)| {
            let number = digits.parse::<u32>().ok().filter(|_| !digits.starts_with('0'));
            number.is_some_and(|number| self.taken.get(stem).is_some_and(|&last| number <= last))
        };
        !self.taken.contains_key(name) && !RESERVED.contains(name) && !name.rsplit_once('_').is_some_and(counted)
    }

    /// Takes `stem` followed by each of `suffixes`, if they are all free.
    pub fn try_claim(&mut self, stem: &str, suffixes: &[impl AsRef<str>]) -> bool {
        let names: Vec<String> = suffixes.iter().map(|suffix| [stem, suffix.as_ref()].concat()).collect();
        let free = names.iter().all(|name| self.is_free(name));
        if free {
            self.taken.extend(names.into_iter().map(|name| (name, 0)));
        }
        free
    }

    /// The first of `stem`, `stem_1`, ... that is free with all the `suffixes`; those names are taken.
    pub fn claim_family(&mut self, stem: &str, suffixes: &[impl AsRef<str>]) -> String {
        let mut name = stem.to_owned();
        while !self.try_claim(&name, suffixes) {
            let number = self.families.entry(stem.into()).or_default();
            *number += 1;
            name = format!("{stem}_{number}");
        }
        name
    }

    /// Takes the first of `name`, `name_1`, ... that is free.
    pub fn claim(&mut self, name: &str) -> String {
        if !self.taken.contains_key(name) {
            let free = self.is_free(name);
            self.taken.insert(name.into(), 0);
            if free {
                return name.into();
            }
        }
        loop {
            let last = self.taken.get_mut(name).expect("it was just entered");
            *last += 1;
            let numbered = format!("{name}_{last}");
            if !self.taken.contains_key(&numbered) {
                return numbered;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_name_is_given_twice() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..200 {
            let (mut names, mut given) = (Names::default(), FxHashSet::default());
            for _ in 0..30 {
                let mut pick = |parts: &[&'static str]| parts[rng.usize(..parts.len())];
                let wanted =
                    [pick(&["x", "reg"]), pick(&["", "_1", "_2", "_01"]), pick(&["", "", "_1", "_q"])].concat();
                let new = match rng.bool() {
                    true => vec![names.claim(&wanted)],
                    false => {
                        let stem = names.claim_family(&wanted, &["", "_q"]);
                        vec![format!("{stem}_q"), stem]
                    }
                };
                assert!(new.into_iter().all(|name| name != "reg" && given.insert(name)), "{wanted} in {given:?}");
            }
        }
    }
}
