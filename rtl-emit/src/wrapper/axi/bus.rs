//! An AXI4-Lite slave of 32 bits that serves one transfer at a time.
//!
//! A transfer takes a cycle each to be accepted, to fetch the old contents of a RAM, and to commit; then the response
//! waits for the master. A write replaces only its strobed bytes of what was fetched, so RAMs need no byte enables.

use sluice_logic::{Logic, Word, index_width};

use crate::netlist::Netlist;
use crate::wrapper::{flag, sticky};

/// The ports, each after `s_axi_`.
pub(super) const SIGNALS: [&str; 17] = [
    "awaddr", "awvalid", "awready", "wdata", "wstrb", "wvalid", "wready", "bresp", "bvalid", "bready", "araddr",
    "arvalid", "arready", "rdata", "rresp", "rvalid", "rready",
];

pub(super) const WORD_BITS: u32 = 32;
pub(super) const WORD_BYTES: u64 = 4;

pub(super) struct Bus<'a> {
    pub netlist: &'a Netlist,
    /// The address in words. Like `data` and `strobes`, it is steady from a cycle before `fetching` to the commit.
    pub address: Word,
    pub data: Word,
    pub strobes: Word,
    pub fetching: Word,
    /// High in the cycle that commits a write.
    pub writing: Word,
    /// High in the cycle that commits a read.
    pub reading: Word,
    /// The words that can be read, each zero unless it is addressed.
    answers: Vec<Word>,
    /// The conditions under which the transfer is answered with SLVERR.
    pub refusals: Vec<Word>,
    answer: Word,
    refused: Word,
}

impl<'a> Bus<'a> {
    pub fn new(n: &'a Netlist, address_width: u32) -> Self {
        n.section("AXI4-Lite slave");
        let input = |name: &str, width| n.input(&format!("s_axi_{name}"), width).1;
        let output = |name: &str, width| {
            let wire = n.wire(width);
            n.output(&format!("s_axi_{name}"), wire);
            wire
        };
        let (awaddr, awvalid, awready) = (input("awaddr", address_width), input("awvalid", 1), output("awready", 1));
        let (wdata, wstrb, wvalid, wready) =
            (input("wdata", WORD_BITS), input("wstrb", 4), input("wvalid", 1), output("wready", 1));
        let (bresp, bvalid, bready) = (output("bresp", 2), output("bvalid", 1), input("bready", 1));
        let (araddr, arvalid, arready) = (input("araddr", address_width), input("arvalid", 1), output("arready", 1));
        let (rdata, rresp, rvalid, rready) =
            (output("rdata", WORD_BITS), output("rresp", 2), output("rvalid", 1), input("rready", 1));

        let (write_waits, idle, was_write) = (n.and(awvalid, wvalid), n.wire(1), n.wire(1));
        let begin = n.name(n.and(idle, n.or(write_waits, arvalid)), "bus_begin");
        // When both wait, reads and writes take turns.
        let write = n.and(write_waits, n.not(n.and(arvalid, was_write)));
        let is_write = flag(n, "bus_is_write", |old| n.mux(begin, write, old));
        n.drive(was_write, is_write);
        let responded = n.or(n.and(bvalid, bready), n.and(rvalid, rready));
        n.drive(idle, n.not(sticky(n, "bus_busy", begin, responded)));

        let accepting = flag(n, "bus_accepting", |_| begin);
        let fetching = flag(n, "bus_fetching", |_| accepting);
        let committing = flag(n, "bus_committing", |_| fetching);
        let (writing, reading) = (n.and(committing, is_write), n.and(committing, n.not(is_write)));
        n.drive(awready, n.and(accepting, is_write));
        n.drive(wready, awready);
        n.drive(arready, n.and(accepting, n.not(is_write)));
        n.drive(bvalid, sticky(n, "bus_written", writing, bready));
        n.drive(rvalid, sticky(n, "bus_read", reading, rready));

        let (answer, refused) = (n.wire(WORD_BITS), n.wire(1));
        n.drive(rdata, n.name(n.delay(answer, reading, None), "bus_answer"));
        n.drive(rresp, n.concat(&[n.name(n.delay(refused, committing, None), "bus_refused"), n.flag(false)]));
        n.drive(bresp, rresp);

        let latch = |word, name| n.name(n.delay(word, begin, None), name);
        let low = index_width(WORD_BYTES);
        Self {
            netlist: n,
            address: latch(n.slice(n.mux(write, awaddr, araddr), low, address_width - low), "bus_address"),
            data: latch(wdata, "bus_data"),
            strobes: latch(wstrb, "bus_strobes"),
            fetching,
            writing: n.name(writing, "bus_writing"),
            reading: n.name(reading, "bus_reading"),
            answers: Vec::new(),
            refusals: Vec::new(),
            answer,
            refused,
        }
    }

    /// Whether the transfer is to the word at this byte offset.
    pub fn is_at(&self, offset: u64) -> Word {
        let n = self.netlist;
        n.equal(self.address, n.literal(n.width(self.address), (offset / WORD_BYTES).into()))
    }

    /// Lets the master read `value` in the words from `offset` on. Gives the value as the transfer would change it.
    pub fn expose(&mut self, offset: u64, value: Word) -> Word {
        let words = self.netlist.width(value).div_ceil(WORD_BITS);
        let selects: Vec<Word> = (0..words.into()).map(|word| self.is_at(offset + word * WORD_BYTES)).collect();
        self.expose_where(&selects, value)
    }

    /// As `expose`, with a condition for each word of `value`, the least significant first.
    pub fn expose_where(&mut self, selects: &[Word], value: Word) -> Word {
        let n = self.netlist;
        let width = n.width(value);
        for (&select, low) in selects.iter().zip((0..width).step_by(WORD_BITS as usize)) {
            let word = n.zext(n.slice(value, low, WORD_BITS.min(width - low)), WORD_BITS);
            self.answers.push(n.mux(select, word, n.literal(WORD_BITS, 0)));
        }
        let byte = |low: u32| {
            let (bits, lane) = (8.min(width - low), low % WORD_BITS);
            let strobed = n.and(selects[(low / WORD_BITS) as usize], n.bit(self.strobes, lane / 8));
            n.mux(strobed, n.slice(self.data, lane, bits), n.slice(value, low, bits))
        };
        n.concat(&(0..width).step_by(8).rev().map(byte).collect::<Vec<_>>())
    }

    /// Gathers all that was exposed and refused into the response.
    pub fn respond(self) {
        let n = self.netlist;
        n.section("AXI4-Lite slave");
        n.drive(self.answer, self.answers.into_iter().fold(n.literal(WORD_BITS, 0), |all, word| n.or(all, word)));
        n.drive(self.refused, n.any(self.refusals));
    }
}
