//! Between the source's arguments and results and the circuit's, which has flat banks and extra ports.

use sluice_ir::Bits;
use sluice_ir::interface::{Argument, Bank, Interface, Origin};
use sluice_ir::interpret::{Array, Data, Outcome};
use sluice_rtl_emit::sim;

/// What each argument of the circuit holds, if the source's hold `arguments` and its results are `results`.
pub fn to_ports(interface: &Interface, arguments: &[Data], results: &[Data]) -> Vec<Vec<Bits>> {
    let words = |argument: &Argument| match argument.origin {
        Origin::Argument(position) => share(argument, &arguments[position]),
        Origin::Result(position) => share(argument, &results[position]),
        Origin::Extent(position) => {
            let extent = arguments[position].as_array().map_or(0, |array| array.shape()[0]);
            vec![Bits::new(argument.width, extent.into())]
        }
    };
    interface.arguments.iter().map(words).collect()
}

/// The words of `data` that are in the RAM of `argument`, and zeros up to its size.
fn share(argument: &Argument, data: &Data) -> Vec<Bits> {
    let Some(ram) = &argument.ram else { return data.words().collect() };
    let mut words: Vec<Bits> = data.words().skip(ram.bank.index as usize).step_by(ram.bank.count as usize).collect();
    words.resize(words.len().max(ram.words.unwrap_or(1) as usize), Bits::zero(argument.width));
    words
}

/// The opposite of each word, so that a result that the circuit leaves unwritten cannot pass for right.
pub fn inverted(data: &Data) -> Data {
    match data {
        Data::Scalar(bits) => Data::Scalar(bits.not()),
        Data::Array(array) => {
            Data::Array(Array::new(array.shape().to_vec(), array.width(), array.iter().map(|word| word.not())))
        }
    }
}

/// What the circuit's ports show when it gives `outcome`.
pub fn to_port_outcome(interface: &Interface, outcome: &Outcome) -> sim::Outcome {
    sim::Outcome {
        results: interface.results.iter().flat_map(|result| outcome.results[result.position].words()).collect(),
        arguments: to_ports(interface, &outcome.arguments, &outcome.results),
        cycles: 0,
    }
}

/// `outcome`, which has the right shapes, with everything replaced by what the ports show.
pub fn from_ports(interface: &Interface, ports: &sim::Outcome, mut outcome: Outcome) -> Outcome {
    for (result, bits) in interface.results.iter().zip(&ports.results) {
        outcome.results[result.position] = Data::Scalar(bits.clone());
    }
    for (argument, words) in interface.arguments.iter().zip(&ports.arguments) {
        let data = match argument.origin {
            Origin::Argument(position) => &mut outcome.arguments[position],
            Origin::Result(position) => &mut outcome.results[position],
            Origin::Extent(_) => continue,
        };
        if let (Some(ram), Data::Array(array)) = (&argument.ram, data) {
            let Bank { index, count } = ram.bank;
            for (place, word) in (index as usize..array.len()).step_by(count as usize).zip(words) {
                array.set(place, word);
            }
        }
    }
    outcome
}

/// The same words as arguments of the lowered function.
pub fn to_lowered(interface: &Interface, ports: &[Vec<Bits>]) -> Vec<Data> {
    let data = |(argument, words): (&Argument, &Vec<Bits>)| match argument.ram {
        Some(_) => Data::Array(Array::new(vec![words.len() as u64], argument.width, words.iter().cloned())),
        None => Data::Scalar(words[0].clone()),
    };
    interface.arguments.iter().zip(ports).map(data).collect()
}

/// An outcome of the lowered function, as the circuit's ports would show it.
pub fn from_lowered(outcome: &Outcome) -> sim::Outcome {
    sim::Outcome {
        results: outcome.results.iter().flat_map(Data::words).collect(),
        arguments: outcome.arguments.iter().map(|data| data.words().collect()).collect(),
        cycles: 0,
    }
}
