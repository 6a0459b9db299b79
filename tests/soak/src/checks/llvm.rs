//! The interpreter against LLVM's native code, so that the reference of the other checks is itself checked.
//!
//! All kernels of a batch go into one module, with a `main` that calls each and prints every word that it gives.

use sluice_hls::Parameter;
use sluice_ir::interpret::Data;
use sluice_ir::{Bits, Type};

use super::{run_tool, write_file};
use crate::case::{Call, Reference};
use crate::failure::{Failure, OrFail};
use crate::generate::{Scalar, TOP};

const LOWERING: &str = "--expand-strided-metadata --lower-affine --convert-scf-to-cf \
    --convert-math-to-llvm --convert-to-llvm --reconcile-unrealized-casts batch.mlir -o lowered.mlir";

#[derive(Default)]
struct Program {
    symbols: String,
    main: String,
    /// What each printed word should be.
    expected: Vec<(String, Scalar, Bits)>,
}

pub(super) fn check(references: &[Reference]) -> Result<(), Failure> {
    let mut program = Program::default();
    for (number, reference) in references.iter().enumerate() {
        let top = format!("@k{number}_{TOP}");
        program.symbols += &reference.kernel.source.text().replace(&format!("@{TOP}"), &top);
        for (position, call) in reference.calls.iter().enumerate() {
            program.call(reference, &top, &format!("{top}_call{position}"), call);
        }
    }
    let output = run(&format!(
        "{}{}func.func @main() {{\n{}return\n}}\n",
        include_str!("print.mlir"),
        program.symbols,
        program.main
    ))?;
    let mut words = output.lines();
    for (name, ty, expected) in program.expected {
        let word = words.next().unwrap_or_default().parse().or_fail("LLVM's output is cut short")?;
        let actual = Bits::new(ty.width(), word);
        // MLIR leaves the sign and the payload of a NaN open.
        if actual != expected && !(ty.is_nan(&actual) && ty.is_nan(&expected)) {
            let detail = format!("{name} is {} and in the interpreter {}", ty.literal(&actual), ty.literal(&expected));
            return Err(Failure::new("LLVM differs", detail));
        }
    }
    Ok(())
}

fn run(module: &str) -> Result<String, Failure> {
    let scratch = tempfile::tempdir().or_fail("cannot make a temporary folder")?;
    let folder = scratch.path();
    write_file(folder, "batch.mlir", module)?;
    run_tool(folder, "mlir-opt-22", &LOWERING.split_whitespace().collect::<Vec<_>>())?;
    let library = "--shared-libs=/usr/lib/llvm-22/lib/libmlir_c_runner_utils.so.22.1";
    run_tool(folder, "mlir-runner-22", &["-O0", "--entry-point-result=void", library, "lowered.mlir"])
}

fn scalar_type(ty: &Type) -> Scalar {
    match ty {
        Type::Int(width) => Scalar::Int(*width),
        Type::Float(float) => Scalar::Float(float.width()),
        _ => Scalar::Index,
    }
}

impl Program {
    /// Adds a function `name` that makes one call and prints its outcome.
    fn call(&mut self, reference: &Reference, top: &str, name: &str, call: &Call) {
        let signature = &reference.kernel.signature;
        let function = reference.kernel.module.function(TOP).expect("the generator names the top");
        let mut body = String::new();
        for ((parameter, ty), data) in signature.arguments.iter().zip(&function.argument_types).zip(&call.arguments) {
            let (value, element) = (&parameter.name, scalar_type(&parameter.element));
            body += &match data {
                Data::Scalar(bits) => format!("%{value} = arith.constant {} : {ty}\n", element.literal(bits)),
                Data::Array(array) => {
                    let shape: Vec<i64> = array.shape().iter().map(|&extent| extent as i64).collect();
                    let contents = element.dense(&shape, &array.iter().collect::<Vec<_>>());
                    self.symbols += &format!("memref.global \"private\" {name}_{value} : {ty} = {contents}\n");
                    format!("%{value} = memref.get_global {name}_{value} : {ty}\n")
                }
            };
        }
        let names = |list: &[Parameter]| list.iter().map(|p| format!("%{}", p.name)).collect::<Vec<_>>().join(", ");
        let types = |list: &[Type]| list.iter().map(Type::to_string).collect::<Vec<_>>().join(", ");
        if !signature.results.is_empty() {
            body += &format!("{} = ", names(&signature.results));
        }
        let (arguments, results) = (types(&function.argument_types), types(&function.result_types));
        body += &format!("func.call {top}({}) : ({arguments}) -> ({results})\n", names(&signature.arguments));
        for (parameter, data) in sluice_hls::data::outputs(signature, &call.expected) {
            body += &print(parameter, data);
            let word =
                |(place, bits)| (format!("{name}: {}[{place}]", parameter.name), scalar_type(&parameter.element), bits);
            self.expected.extend(data.words().enumerate().map(word));
        }
        self.symbols += &format!("func.func private {name}() {{\n{body}return\n}}\n");
        self.main += &format!("func.call {name}() : () -> ()\n");
    }
}

/// Code that prints the bits of each word of an output.
fn print(parameter: &Parameter, data: &Data) -> String {
    let (name, element) = (&parameter.name, scalar_type(&parameter.element));
    let (width, count) = (element.width(), data.words().count());
    let mut text = format!("affine.for %place = 0 to {count} {{\n");
    let mut word = format!("%{name}");
    if let Some(array) = data.as_array() {
        let shape = array.shape();
        let subscript =
            |at: usize| format!("(%place floordiv {}) mod {}", shape[at + 1..].iter().product::<u64>(), shape[at]);
        let subscripts: Vec<String> = (0..shape.len()).map(subscript).collect();
        let ty = Type::memref(shape.iter().copied().map(Some).collect(), parameter.element.clone());
        text += &format!("%word = affine.load {word}[{}] : {ty}\n", subscripts.join(", "));
        word = "%word".into();
    }
    let cast = if element == Scalar::Index { "index_cast" } else { "bitcast" };
    let extend = if width < 64 { "extui" } else { "bitcast" };
    text += &format!(
        "%bits = arith.{cast} {word} : {element} to i{width}\n%wide = arith.{extend} %bits : i{width} to i64\n"
    );
    text + "func.call @print_word(%wide) : (i64) -> ()\n}\n"
}
