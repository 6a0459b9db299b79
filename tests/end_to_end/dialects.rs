//! One kernel gives one circuit, whether it is written in `affine`, `scf` or `cf`.

use crate::support::{Folder, json};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Dialect {
    Affine,
    Scf,
    /// As a C compiler leaves it: blocks, and counters of 32 bits.
    Cf,
}

impl Dialect {
    /// A loop of `%{i}` from zero to a number or an outer counter. It carries `%{i}_sum` from `initial`; `body` defines
    /// `%{i}_next`, and the result is `%{i}_out`.
    fn repeat(self, i: &str, end: &str, initial: &str, body: &str) -> String {
        let carried = format!("iter_args(%{i}_sum = {initial}) -> i32");
        let outer = end.starts_with('%');
        let bound = |ty| match outer {
            true => format!("%{i}_end = arith.addi {end}{0}, %zero{0} : {ty}", if ty == "i32" { "32" } else { "" }),
            false => format!("%{i}_end = arith.constant {end} : {ty}"),
        };
        match self {
            Self::Affine => {
                let end = if outer { format!("affine_map<(d) -> (d)>({end})") } else { end.to_owned() };
                format!(
                    "%{i}_out = affine.for %{i} = 0 to {end} {carried} {{\n{body}\naffine.yield %{i}_next : i32\n}}"
                )
            }
            Self::Scf => format!(
                "{}\n%{i}_out = scf.for %{i} = %zero to %{i}_end step %one {carried} {{\n{body}\nscf.yield %{i}_next : i32\n}}",
                bound("index")
            ),
            Self::Cf => format!(
                "{}
                cf.br ^{i}_head(%zero32, {initial} : i32, i32)
                ^{i}_head(%{i}32: i32, %{i}_sum: i32):
                %{i}_more = arith.cmpi slt, %{i}32, %{i}_end : i32
                cf.cond_br %{i}_more, ^{i}_body, ^{i}_exit(%{i}_sum : i32)
                ^{i}_body:
                %{i} = arith.index_cast %{i}32 : i32 to index
                {body}
                %{i}_step = arith.addi %{i}32, %one32 : i32
                cf.br ^{i}_head(%{i}_step, %{i}_next : i32, i32)
                ^{i}_exit(%{i}_out: i32):",
                bound("i32")
            ),
        }
    }

    fn access(self, op: &str, place: &str) -> String {
        let dialect = if self == Self::Affine { "affine" } else { "memref" };
        format!("{dialect}.{op} {place} : memref<{}i32>", if place.contains(',') { "12x12x" } else { "12x" })
    }

    /// The cycles of a kernel whose outermost counter is `%i`.
    fn cycles(self, kernel: impl Fn(Self) -> String) -> f64 {
        let text = format!(
            "func.func @kernel(%a: memref<12x12xi32>, %b: memref<12x12xi32>, %x: memref<12xi32>) -> i32 {{
            %zero = arith.constant 0 : index
            %one = arith.constant 1 : index
            %zero32 = arith.constant 0 : i32
            %one32 = arith.constant 1 : i32
            {}
            return %i_out : i32
            }}",
            kernel(self)
        );
        let printed = Folder::new().with("kernel.mlir", text).shell("sluice sim kernel.mlir --json").ok();
        json(&printed)["cycles"].as_f64().unwrap()
    }
}

fn assert_alike(kernel: impl Fn(Dialect) -> String) {
    let cycles = [Dialect::Affine, Dialect::Scf, Dialect::Cf].map(|dialect| dialect.cycles(&kernel));
    assert!(cycles.iter().all(|one| cycles.iter().all(|other| *one <= other * 1.05)), "{cycles:?}");
}

/// `%{i}_next = %{i}_sum + left * right`.
fn multiply_add(d: Dialect, i: &str, left: &str, right: &str) -> String {
    let [left, right] = [left, right].map(|place| d.access("load", place));
    format!("%l = {left}\n%r = {right}\n%p = arith.muli %l, %r : i32\n%{i}_next = arith.addi %{i}_sum, %p : i32")
}

/// The loop `outer` around the loop `inner`, whose result is stored to `place`.
fn rows(d: Dialect, outer: &str, inner: &str, inner_loop: &str, place: &str) -> String {
    let store = d.access(&format!("store %{inner}_out,"), place);
    let body = format!("{inner_loop}\n{store}\n%{outer}_next = arith.xori %{outer}_sum, %{inner}_out : i32");
    d.repeat(outer, "12", "%zero32", &body)
}

#[test]
fn dot_product() {
    assert_alike(|d| d.repeat("i", "12", "%zero32", &multiply_add(d, "i", "%x[%i]", "%a[%i, %i]")));
}

#[test]
fn row_products() {
    let inner = |d: Dialect| d.repeat("j", "12", "%zero32", &multiply_add(d, "j", "%a[%i, %j]", "%b[%j, %i]"));
    assert_alike(|d| rows(d, "i", "j", &inner(d), "%x[%i]"));
}

#[test]
fn triangular_solve() {
    let inner = |d: Dialect| d.repeat("j", "%i", "%one32", &multiply_add(d, "j", "%a[%i, %j]", "%x[%j]"));
    assert_alike(|d| rows(d, "i", "j", &inner(d), "%x[%i]"));
}

#[test]
fn matrix_square() {
    assert_alike(|d| {
        let k = d.repeat("k", "12", "%zero32", &multiply_add(d, "k", "%a[%i, %k]", "%a[%k, %j]"));
        rows(d, "i", "j", &rows(d, "j", "k", &k, "%b[%i, %j]"), "%x[%i]")
    });
}

#[test]
fn running_sum_transposed() {
    assert_alike(|d| {
        let (load, store) = (d.access("load", "%a[%i, %j]"), d.access("store %j_next,", "%b[%j, %i]"));
        let j = d.repeat("j", "12", "%i_sum", &format!("%v = {load}\n%j_next = arith.addi %j_sum, %v : i32\n{store}"));
        d.repeat("i", "12", "%zero32", &format!("{j}\n%i_next = arith.addi %j_out, %one32 : i32"))
    });
}
