//! Affine expressions, maps and sets.

use rustc_hash::FxHashMap;
use sluice_ir::{AffineBinary, AffineExpr, AffineMap, IntegerSet, Span, limits};

use crate::lexer::Kind;
use crate::parser::{Parser, Result, invalid, too_deep};
use crate::scope::ValueUse;

/// What the names in an expression are.
#[derive(Default)]
struct Variables<'a> {
    /// By name, result number, and whether a value is used as a symbol.
    known: FxHashMap<(&'a str, u32, bool), AffineExpr>,
    /// The dimensions and the symbols so far, in an expression of values.
    values: Option<[Vec<ValueUse<'a>>; 2]>,
}

struct Term {
    expr: AffineExpr,
    depth: usize,
}

impl Term {
    fn leaf(expr: AffineExpr) -> Self {
        Self { expr, depth: 0 }
    }

    fn negated(self, span: Span) -> Result<Self> {
        self.combine(AffineBinary::Mul, Self::leaf(AffineExpr::Constant(-1)), span)
    }

    /// Folds constants, and puts a constant factor on the right.
    fn combine(self, operator: AffineBinary, right: Self, span: Span) -> Result<Self> {
        use {AffineBinary::*, AffineExpr::Constant};
        let folded = match (operator, &self.expr, &right.expr) {
            (FloorDiv | CeilDiv | Mod, _, Constant(..=0)) => {
                return invalid(
                    span,
                    "the divisor of an affine expression must be positive",
                    "use `arith.divsi` for others",
                );
            }
            (Add, Constant(a), Constant(b)) => a.checked_add(*b),
            (Mul, Constant(a), Constant(b)) => a.checked_mul(*b),
            (Mul, Constant(_), _) => return right.combine(Mul, self, span),
            _ => None,
        };
        let depth = self.depth.max(right.depth) + 1;
        match folded {
            Some(value) => Ok(Self::leaf(Constant(value))),
            None if depth > limits::NESTING_DEPTH => too_deep(span),
            None => Ok(Self { expr: AffineExpr::binary(operator, self.expr, right.expr), depth }),
        }
    }
}

impl<'a> Parser<'a> {
    /// `affine_map<(dims)[symbols] -> (results)>`, its alias, or its old spelling without the keyword.
    pub fn affine_map(&mut self) -> Result<AffineMap> {
        self.affine_attribute("affine_map", |parser, mut map, variables| {
            parser.expect("->")?;
            map.results = parser.list("()", |parser| Ok(parser.sum(variables)?.expr))?;
            Ok(map)
        })
    }

    /// `affine_set<(dims)[symbols] : (constraints)>`, likewise.
    pub fn integer_set(&mut self) -> Result<IntegerSet> {
        self.affine_attribute("affine_set", |parser, mut map, variables| {
            parser.expect(":")?;
            let equalities;
            (map.results, equalities) = parser.list("()", |parser| parser.constraint(variables))?.into_iter().unzip();
            Ok(IntegerSet { map, equalities })
        })
    }

    fn affine_attribute<T>(
        &mut self,
        keyword: &str,
        rest: impl FnOnce(&mut Self, AffineMap, &mut Variables<'a>) -> Result<T>,
    ) -> Result<T> {
        let contents = |parser: &mut Self| {
            let mut variables = Variables::default();
            let dims = parser.declare("()", AffineExpr::Dim, &mut variables)?;
            let symbols = if parser.at("[") { parser.declare("[]", AffineExpr::Symbol, &mut variables)? } else { 0 };
            rest(parser, AffineMap { dims, symbols, results: Vec::new() }, &mut variables)
        };
        self.aliased(|parser| match parser.token.text {
            "(" => contents(parser),
            _ => parser.expect(keyword).and_then(|()| parser.within("<>", contents)),
        })
    }

    fn declare(
        &mut self,
        brackets: &str,
        variable: fn(u32) -> AffineExpr,
        variables: &mut Variables<'a>,
    ) -> Result<u32> {
        let mut count = 0;
        self.each(brackets, |parser| {
            let name = parser.take(Kind::Word, "a name such as `d0`")?;
            if variables.known.insert((name.text, 0, false), variable(count)).is_some() {
                return invalid(name.span, format!("`{}` is declared twice", name.text), "rename one of them");
            }
            count += 1;
            Ok(())
        })?;
        Ok(count)
    }

    /// An expression that is at least zero, and whether it is exactly zero.
    fn constraint(&mut self, variables: &mut Variables<'a>) -> Result<(AffineExpr, bool)> {
        let start = self.position();
        let left = self.sum(variables)?;
        let relation = self.token.text;
        if !matches!(relation, ">" | "<" | "=") || self.second().text != "=" {
            return self.expected("`>=`, `<=` or `==`");
        }
        self.seek(self.second().span.end);
        let right = self.sum(variables)?;
        let (greater, lesser) = if relation == "<" { (right, left) } else { (left, right) };
        let span = self.since(start);
        let difference = match lesser.expr {
            AffineExpr::Constant(0) => greater,
            _ => greater.combine(AffineBinary::Add, lesser.negated(span)?, span)?,
        };
        Ok((difference.expr, relation == "="))
    }

    /// Expressions of values, such as `[%i + 1, symbol(%n)]`, as a map and its operands. With no brackets, just one.
    pub fn map_of_values(&mut self, brackets: Option<&str>) -> Result<(AffineMap, Vec<ValueUse<'a>>)> {
        let mut variables = Variables { values: Some(Default::default()), ..Variables::default() };
        let results = match brackets {
            Some(brackets) => self.list(brackets, |parser| Ok(parser.sum(&mut variables)?.expr))?,
            None => vec![self.sum(&mut variables)?.expr],
        };
        let [dims, symbols] = variables.values.unwrap_or_default();
        Ok((AffineMap { dims: dims.len() as u32, symbols: symbols.len() as u32, results }, [dims, symbols].concat()))
    }

    fn sum(&mut self, variables: &mut Variables<'a>) -> Result<Term> {
        let start = self.position();
        let mut sum = self.product(variables)?;
        while self.at("+") || self.at("-") {
            let subtracts = self.advance().text == "-";
            let term = self.product(variables)?;
            let span = self.since(start);
            sum = sum.combine(AffineBinary::Add, if subtracts { term.negated(span)? } else { term }, span)?;
        }
        Ok(sum)
    }

    fn product(&mut self, variables: &mut Variables<'a>) -> Result<Term> {
        let start = self.position();
        let mut product = self.factor(variables)?;
        loop {
            let operator = match self.token.text {
                "*" => AffineBinary::Mul,
                "floordiv" => AffineBinary::FloorDiv,
                "ceildiv" => AffineBinary::CeilDiv,
                "mod" => AffineBinary::Mod,
                _ => return Ok(product),
            };
            self.advance();
            let factor = self.factor(variables)?;
            if has_dimension(&factor.expr) && (operator != AffineBinary::Mul || has_dimension(&product.expr)) {
                let help = "multiply or divide by a constant or a symbol, or compute this with `arith`";
                return invalid(self.since(start), "this expression is not affine", help);
            }
            product = product.combine(operator, factor, self.since(start))?;
        }
    }

    fn factor(&mut self, variables: &mut Variables<'a>) -> Result<Term> {
        let token = self.token;
        if token.kind == Kind::Integer || (self.at("-") && self.second().kind == Kind::Integer) {
            return Ok(Term::leaf(AffineExpr::Constant(self.integer()?)));
        }
        if self.eat("-") {
            return self.nested(|parser| parser.factor(variables))?.negated(token.span);
        }
        if self.at("(") {
            return self.nested(|parser| parser.within("()", |parser| parser.sum(variables)));
        }
        let Some(values) = &mut variables.values else {
            let name = self.take(Kind::Word, "an affine expression")?;
            return match variables.known.get(&(name.text, 0, false)) {
                Some(variable) => Ok(Term::leaf(variable.clone())),
                None => invalid(
                    name.span,
                    format!("`{}` is not declared", name.text),
                    "list it among the dimensions or symbols",
                ),
            };
        };
        let is_symbol = self.eat("symbol");
        let value = if is_symbol { self.within("()", Self::value_use)? } else { self.value_use()? };
        let variable = variables.known.entry((value.name, value.member, is_symbol)).or_insert_with(|| {
            let list = &mut values[usize::from(is_symbol)];
            list.push(value);
            (if is_symbol { AffineExpr::Symbol } else { AffineExpr::Dim })(list.len() as u32 - 1)
        });
        Ok(Term::leaf(variable.clone()))
    }
}

fn has_dimension(expr: &AffineExpr) -> bool {
    match expr {
        AffineExpr::Binary(_, left, right) => has_dimension(left) || has_dimension(right),
        leaf => matches!(leaf, AffineExpr::Dim(_)),
    }
}
