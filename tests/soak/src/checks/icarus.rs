//! The built-in simulator against Icarus, whose four states show where a circuit leans on a register that it never set.

use sluice_rtl_emit::testbench::{Simulator, Testbench};

use super::circuit::{CYCLE_LIMIT, recorded_calls};
use crate::case::Reference;
use crate::failure::{Failure, OrFail};

pub(super) fn check(reference: &Reference) -> Result<(), Failure> {
    let (design, calls) = recorded_calls(reference)?;
    let again = reference.kernel.compile().or_fail("compile refuses")?;
    if again.systemverilog() != design.circuit.to_systemverilog() {
        return Err(Failure::new("output is not reproducible", "two compilations give different text"));
    }
    let testbench = Testbench { design: &design, calls: &calls, cycle_limit: CYCLE_LIMIT };
    let seen = testbench.run(Simulator::Icarus, None).or_fail("Icarus fails")?;
    match calls.iter().zip(&seen).find(|(call, seen)| call.expected.as_ref() != Some(seen)) {
        Some((call, seen)) => {
            Err(Failure::new("Icarus differs", format!("expected {:?}\ngot {seen:?}", call.expected)))
        }
        None => Ok(()),
    }
}
