//! What goes into a call and what comes out.

use std::fmt;

use super::{Stop, StopKind};
use crate::{Bits, Function, Span, Type, limits, shape_fits};

/// An argument or a result. A float is its bit pattern.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Data {
    Scalar(Bits),
    Array(Array),
}

/// The elements of a memref, row-major and packed into 64-bit limbs.
#[derive(Clone, PartialEq, Eq)]
pub struct Array {
    shape: Vec<u64>,
    width: u32,
    limbs: Vec<u64>,
}

/// All that a call leaves for its caller to see.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Outcome {
    pub results: Vec<Data>,
    /// The arguments, each memref with its final contents.
    pub arguments: Vec<Data>,
}

impl Data {
    /// An integer of `width` bits.
    pub fn int(width: u32, value: i128) -> Self {
        Self::Scalar(Bits::from_signed(width, value))
    }

    /// An array of one dimension, of integers of `width` bits.
    pub fn ints(width: u32, values: &[i128]) -> Self {
        let elements = values.iter().map(|&value| Bits::from_signed(width, value));
        Self::Array(Array::new(vec![values.len() as u64], width, elements))
    }

    pub fn as_scalar(&self) -> Option<&Bits> {
        match self {
            Self::Scalar(bits) => Some(bits),
            Self::Array(_) => None,
        }
    }

    pub fn as_array(&self) -> Option<&Array> {
        match self {
            Self::Scalar(_) => None,
            Self::Array(array) => Some(array),
        }
    }

    /// The scalar, or the elements of the array.
    pub fn words(&self) -> impl Iterator<Item = Bits> + '_ {
        self.as_scalar().cloned().into_iter().chain(self.as_array().into_iter().flat_map(Array::iter))
    }

    fn has_type(&self, ty: &Type) -> bool {
        match (self, ty.as_memref()) {
            (Self::Scalar(bits), None) => ty.width() == Some(bits.width()),
            (Self::Array(array), Some(memref)) => {
                memref.element.width() == Some(array.width) && shape_fits(&array.shape, &memref.shape)
            }
            _ => false,
        }
    }
}

pub(super) fn check_arguments(function: &Function, arguments: &[Data]) -> Result<(), Stop> {
    let types = &function.argument_types;
    if arguments.len() == types.len() && arguments.iter().zip(types).all(|(data, ty)| data.has_type(ty)) {
        return Ok(());
    }
    let message = format!("the data do not have the types of the arguments of `@{}`", function.name);
    Err(Stop::new(StopKind::Unsupported, function.span, message))
}

impl Array {
    /// An array that starts with `elements`; any others are zero. Its size must pass [`check_size`](Self::check_size).
    pub fn new(shape: Vec<u64>, width: u32, elements: impl IntoIterator<Item = Bits>) -> Self {
        let mut array = Self { limbs: vec![0; limb_count(&shape, width) as usize], shape, width };
        for (index, element) in (0..array.len()).zip(elements) {
            array.set(index, &element);
        }
        array
    }

    /// Refuses an array past [`limits::ARRAY_ELEMENTS`], where a wide element counts once for each 64 bits.
    pub fn check_size(shape: &[u64], width: u32, span: Span) -> Result<(), Stop> {
        if limb_count(shape, width) <= limits::ARRAY_ELEMENTS {
            return Ok(());
        }
        let limit = limits::ARRAY_ELEMENTS;
        let message = format!("an array of shape {shape:?} is past the limit of {limit} elements of up to 64 bits");
        Err(Stop::new(StopKind::Limit, span, message).help("use a smaller array"))
    }

    pub fn shape(&self) -> &[u64] {
        &self.shape
    }

    /// The bits of one element.
    pub fn width(&self) -> u32 {
        self.width
    }

    pub fn len(&self) -> usize {
        self.limbs.len() / self.limbs_per_element()
    }

    pub fn is_empty(&self) -> bool {
        self.limbs.is_empty()
    }

    /// The element at a flat index.
    #[inline]
    pub fn get(&self, index: usize) -> Bits {
        let count = self.limbs_per_element();
        if count == 1 {
            return Bits::new(self.width, self.limbs[index].into());
        }
        let limbs = self.limbs[index * count..][..count].iter();
        limbs.rfold(Bits::zero(self.width), |high, &limb| high.shl(64).or(&Bits::new(self.width, limb.into())))
    }

    /// Replaces the element at a flat index.
    #[inline]
    pub fn set(&mut self, index: usize, element: &Bits) {
        let count = self.limbs_per_element();
        for (limb, low) in self.limbs[index * count..][..count].iter_mut().zip((0..).step_by(64)) {
            *limb = element.slice(low, 64).to_u64().expect("a slice of 64 bits");
        }
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = Bits> + '_ {
        (0..self.len()).map(|index| self.get(index))
    }

    fn limbs_per_element(&self) -> usize {
        self.width.div_ceil(64) as usize
    }
}

fn limb_count(shape: &[u64], width: u32) -> u64 {
    shape.iter().fold(u64::from(width.div_ceil(64)), |count, &extent| count.saturating_mul(extent))
}

impl fmt::Debug for Array {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let elements: Vec<String> = self.iter().map(|element| element.to_string()).collect();
        write!(f, "{:?} of i{}: [{}]", self.shape, self.width, elements.join(", "))
    }
}
