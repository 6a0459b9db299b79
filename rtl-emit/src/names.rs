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
    taken: FxHashSet<String>,
    /// For each stem of a single name, the number up to which all are taken. Most names are such, and not in `taken`.
    counts: FxHashMap<String, u32>,
    /// The last number that was put after each stem of a family.
    numbers: FxHashMap<String, u32>,
}

/// `text` in the characters of an identifier. `prefix` goes before a leading digit.
pub(crate) fn spell(text: &str, prefix: &str) -> String {
    let prefix = if text.chars().next().is_none_or(|first| first.is_ascii_digit()) { prefix } else { "" };
    prefix.chars().chain(text.chars().take(LONGEST).map(|c| if c.is_ascii_alphanumeric() { c } else { '_' })).collect()
}

impl Names {
    /// Takes `stem` followed by each of `suffixes`, if they are all free.
    pub fn try_claim(&mut self, stem: &str, suffixes: &[impl AsRef<str>]) -> bool {
        let names = || suffixes.iter().map(|suffix| [stem, suffix.as_ref()].concat());
        let free = names().all(|name| self.is_free(&name));
        if free {
            self.taken.extend(names());
        }
        free
    }

    /// The first of `stem`, `stem_1`, ... that is free with all the `suffixes`; those names are taken.
    pub fn claim_family(&mut self, stem: &str, suffixes: &[impl AsRef<str>]) -> String {
        if self.try_claim(stem, suffixes) {
            return stem.into();
        }
        let (stem, mut number) = self.numbers.remove_entry(stem).unwrap_or_else(|| (stem.into(), 0));
        loop {
            number += 1;
            let numbered = format!("{stem}_{number}");
            if self.try_claim(&numbered, suffixes) {
                self.numbers.insert(stem, number);
                return numbered;
            }
        }
    }

    /// Takes the first of `name`, `name_1`, ... that is free.
    pub fn claim(&mut self, name: &str) -> String {
        if !self.counts.contains_key(name) {
            if self.is_free(name) {
                self.taken.insert(name.into());
                return name.into();
            }
            self.counts.insert(name.into(), 0);
        }
        let count = self.counts.get_mut(name).expect("it was just put in");
        loop {
            *count += 1;
            let numbered = format!("{name}_{count}");
            if !self.taken.contains(&numbered) {
                return numbered;
            }
        }
    }

    fn is_free(&self, name: &str) -> bool {
        let is_counted = name.rsplit_once('_').is_some_and(|(stem, digits)| {
            let number = digits.parse::<u32>().ok().filter(|_| !digits.starts_with('0'));
            number.is_some_and(|number| self.counts.get(stem).is_some_and(|&count| number <= count))
        });
        !is_counted && !RESERVED.contains(name) && !self.taken.contains(name)
    }
}
