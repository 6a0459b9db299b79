//! The circuit of one op, run on many operands at once.

use sluice_ir::{Bits, ScalarOp, Type};
use sluice_logic::{Dag, Logic, Node, NodeKind, Prim, Word};

/// Up to three operands of at most 128 bits.
pub type Operands = [u128; 3];

pub const BATCH: usize = 64;

pub struct Circuit {
    op: ScalarOp,
    operand_types: Vec<Type>,
    result_type: Type,
    /// Operands first, and the result last. With each, the places of its operands.
    nodes: Vec<(Node, Vec<usize>)>,
    columns: Vec<Column>,
}

/// A node's values for one batch.
#[derive(Clone)]
enum Column {
    Narrow(Box<[u128; BATCH]>),
    Wide(Vec<Bits>),
}

impl Circuit {
    pub fn new(op: ScalarOp, operand_types: &[Type], result_type: &Type) -> Self {
        Self::with_inputs(op, operand_types, result_type, |_, _, input| input)
    }

    /// `shape` turns each input, given its position, into the op's operand.
    pub fn with_inputs(
        op: ScalarOp,
        operand_types: &[Type],
        result_type: &Type,
        shape: impl Fn(&Dag, u32, Word) -> Word,
    ) -> Self {
        let dag = Dag::default();
        let input = |(ty, position): (&Type, u32)| shape(&dag, position, dag.leaf(position, &[], ty.width().unwrap()));
        let operands: Vec<_> = operand_types.iter().zip(0..).map(input).collect();
        let results = op.build(&dag, &operands, &operand_types[0], result_type);
        assert_eq!(Some(dag.width(results[0])), result_type.width(), "{op:?}");
        let result = *results.last().unwrap();

        let mut live = std::collections::BTreeSet::from([result]);
        for word in dag.words().rev() {
            if live.contains(&word) {
                live.extend(dag.node(word).operands.iter().copied());
            }
        }
        let live: Vec<_> = live.into_iter().collect();
        let places = |node: &Node| node.operands.iter().map(|word| live.binary_search(word).unwrap()).collect();
        let nodes: Vec<_> = live.iter().map(|&word| (dag.node(word).clone(), places(&dag.node(word)))).collect();
        let columns = nodes.iter().map(|(node, _)| Column::initial(node)).collect();
        Self { op, operand_types: operand_types.into(), result_type: result_type.clone(), nodes, columns }
    }

    pub fn size(&self) -> usize {
        self.nodes.len()
    }

    /// What `ScalarOp::evaluate` gives for the circuit's result.
    pub fn evaluate(&self, operands: Operands) -> Option<u128> {
        let bits: Vec<_> =
            self.operand_types.iter().zip(operands).map(|(ty, x)| Bits::new(ty.width().unwrap(), x)).collect();
        self.op.evaluate(&bits, &self.operand_types[0], &self.result_type).ok()?.last()?.to_u128()
    }

    pub fn run(&mut self, batch: &[Operands; BATCH]) -> [u128; BATCH] {
        for (place, (node, operands)) in self.nodes.iter().enumerate() {
            let (earlier, [column, ..]) = self.columns.split_at_mut(place) else { unreachable!() };
            match &node.kind {
                NodeKind::Constant(_) => {}
                NodeKind::Leaf(position) => {
                    (0..BATCH).for_each(|row| column.set(row, Bits::new(node.width, batch[row][*position as usize])))
                }
                NodeKind::Prim(prim) => {
                    let operands: Vec<_> = operands.iter().map(|&at| (&earlier[at], self.nodes[at].0.width)).collect();
                    if column.apply_quickly(prim, &operands, node.width).is_none() {
                        for row in 0..BATCH {
                            let values: Vec<_> =
                                operands.iter().map(|(operand, width)| operand.get(row, *width)).collect();
                            column.set(row, prim.evaluate(&values, node.width));
                        }
                    }
                }
            }
        }
        let Some(Column::Narrow(results)) = self.columns.last() else { panic!("results have at most 128 bits") };
        **results
    }
}

impl Column {
    fn initial(node: &Node) -> Self {
        let value = if let NodeKind::Constant(value) = &node.kind { value.clone() } else { Bits::zero(node.width) };
        match node.width {
            ..=128 => Self::Narrow(Box::new([value.to_u128().unwrap(); BATCH])),
            _ => Self::Wide(vec![value; BATCH]),
        }
    }

    fn get(&self, row: usize, width: u32) -> Bits {
        match self {
            Self::Narrow(values) => Bits::new(width, values[row]),
            Self::Wide(values) => values[row].clone(),
        }
    }

    fn set(&mut self, row: usize, value: Bits) {
        match self {
            Self::Narrow(values) => values[row] = value.to_u128().unwrap(),
            Self::Wide(values) => values[row] = value,
        }
    }

    /// The commonest prims on machine words. They are what makes ten million operands take seconds.
    fn apply_quickly(&mut self, prim: &Prim, operands: &[(&Self, u32)], width: u32) -> Option<()> {
        let narrow = |index: usize| match operands.get(index).unwrap_or(&operands[0]).0 {
            Self::Narrow(values) => Some(&**values),
            Self::Wide(_) => None,
        };
        let Self::Narrow(out) = self else { return None };
        let (a, b, c) = (narrow(0)?, narrow(1)?, narrow(2)?);
        let mask = u128::MAX >> (128 - width);
        macro_rules! each {
            ($row:ident => $value:expr) => {
                for $row in 0..BATCH {
                    out[$row] = $value;
                }
            };
        }
        match prim {
            Prim::Add => each!(i => a[i].wrapping_add(b[i]) & mask),
            Prim::Sub => each!(i => a[i].wrapping_sub(b[i]) & mask),
            Prim::And => each!(i => a[i] & b[i]),
            Prim::Or => each!(i => a[i] | b[i]),
            Prim::Xor => each!(i => a[i] ^ b[i]),
            Prim::Not => each!(i => a[i] ^ mask),
            Prim::Equal => each!(i => (a[i] == b[i]).into()),
            Prim::ULess => each!(i => (a[i] < b[i]).into()),
            Prim::Mux => each!(i => c[i] ^ ((b[i] ^ c[i]) & a[i].wrapping_neg())),
            Prim::Slice { low } => each!(i => a[i] >> low & mask),
            Prim::SignExtend if operands[0].1 == 1 => each!(i => a[i].wrapping_neg() & mask),
            Prim::Concat => {
                **out = *a;
                for (index, (_, part_width)) in operands.iter().enumerate().skip(1) {
                    let part = narrow(index)?;
                    each!(i => out[i] << part_width | part[i]);
                }
            }
            _ => return None,
        }
        Some(())
    }
}
