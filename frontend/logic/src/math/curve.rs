//! The curves that are tabulated.

use std::sync::LazyLock;

use super::precise::{LN_2, PI, Precise};

/// A function from `u` in [0, 1) to [1/2, 2], smooth between multiples of 1/64.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Curve {
    /// `2^u`.
    Exp2,
    /// `log2(1 + d) / d`, where `1 + d` is `1 + u`, halved from 1.5 on.
    Log2Ratio,
    /// `sin(u * pi / 2) / u`.
    SineRatio,
    /// `tanh(x) / min(x, 1)`, where `x` is `u * 2^range_bits`.
    Tanh { range_bits: u32 },
    /// `erf(x) / min(x, 1)`, where `x` is `u * 2^range_bits`.
    Erf { range_bits: u32 },
}

const ONE: Precise = Precise::ONE;

impl Curve {
    pub fn at(self, u: Precise) -> Precise {
        let sigmoid = |function: fn(Precise) -> Precise, range_bits: u32| {
            let x = u * (1 << range_bits);
            if x < ONE { function(x) / x } else { function(x) }
        };
        match self {
            Self::Exp2 => (u * *LN_2).exp(),
            Self::Log2Ratio => (if u < ONE / 2 { u } else { (u - ONE) / 2 }).ln_1p_ratio() / *LN_2,
            Self::SineRatio => (u * *PI / 2).sin_ratio() * *PI / 2,
            Self::Tanh { range_bits } => sigmoid(tanh, range_bits),
            Self::Erf { range_bits } => sigmoid(erf, range_bits),
        }
    }
}

fn tanh(x: Precise) -> Precise {
    let decay = (-x * 2).exp();
    (ONE - decay) / (ONE + decay)
}

/// By the series of `erf(x) * e^(x^2)`, whose terms are all positive.
fn erf(x: Precise) -> Precise {
    static SCALE: LazyLock<Precise> = LazyLock::new(|| ONE * 2 / PI.sqrt());
    // From here on the result is 1 to 59 bits, and `e^(-x^2)` has few bits left.
    if x > ONE * 25 / 4 {
        return ONE;
    }
    let square = x * x;
    ((-square).exp() * x * *SCALE).series(|term, n| term * (square * 2) / (2 * n + 1))
}
