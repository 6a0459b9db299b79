//! JSON and NumPy data. NumPy itself writes the inputs and reads the outputs.

use serde_json::json;

use crate::support::{Folder, json};

const DYNAMIC: &str = "\
func.func @shape(%m: memref<?x?xf32>, %v: memref<?x2xi1>) -> (index, index, index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %rows = memref.dim %m, %c0 : memref<?x?xf32>
  %columns = memref.dim %m, %c1 : memref<?x?xf32>
  %pairs = memref.dim %v, %c0 : memref<?x2xi1>
  return %rows, %columns, %pairs : index, index, index
}";

#[test]
fn every_spelling_of_the_same_data_gives_the_same_result() {
    let flat = r#"{"x": [1, 2, 3, 4, 5, -1], "n": -1}"#;
    let utf16: Vec<u8> = format!("\u{feff}{flat}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let spellings = [
        flat.as_bytes(),
        br#"{"n": 4294967295, "x": [[1, 2, 3], [4.0, 5, 255]]}"#,
        b"\xef\xbb\xbf{\r\n\"x\": [1, 2, 3, 4, 5, -1],\r\n\"n\": -1}\r\n",
        &utf16,
    ];
    for data in spellings {
        let printed = Folder::new().with("in.json", data).shell("sluice run scale.mlir --input - < in.json").ok();
        assert_eq!(json(&printed), json!({"results": [-1], "memories": {"x": [2, 4, 6, 8, 10, -2]}}));
    }
}

#[test]
fn dynamic_extents_come_from_the_data_or_the_configuration() {
    let folder = Folder::new()
        .with("k.mlir", DYNAMIC)
        .with("nested.json", r#"{"m": [[0.1, "nan", "-inf"], [1, 2, 3]], "v": [true, false, 1, 0]}"#)
        .with("flat.json", r#"{"m": [1, 2, 3, 4, 5, 6], "v": []}"#)
        .with("c.yaml", "memories: {m: {extents: [3, 2]}}");
    let memories = json!({"m": [0.1, "nan", "-inf", 1.0, 2.0, 3.0], "v": [1, 0, 1, 0]});
    let nested = json(&folder.shell("sluice run k.mlir -i nested.json").ok());
    assert_eq!(nested, json!({"results": [2, 3, 2], "memories": memories}));
    assert_eq!(json(&folder.shell("sluice run k.mlir -i flat.json --config c.yaml").ok())["results"], json!([3, 2, 0]));
    assert!(folder.shell("sluice run k.mlir -i flat.json").refused().contains("does not tell its shape"));
}

#[test]
fn numpy_files_go_in_and_come_out() {
    let script = r#"
python3 -c "
import numpy as np
x = np.array([[1, 2, 3], [4, 5, -6]])
np.savez_compressed('in.npz', x=x, n=7)
np.save('x.npy', np.asfortranarray(x.astype('>i2')))
np.save('count.npy', np.float16(7))
np.save('large.npy', x * 100)
np.save('complex.npy', x * 1j)"
sluice run scale.mlir -i in.npz -o out.npz
sluice run scale.mlir -i x.npy -i n=count.npy -o x=doubled.npy -o out0.npy
python3 -c "
import numpy as np
out = np.load('out.npz')
for array in out['x'], np.load('doubled.npy'), out['out0'], np.load('out0.npy'):
    print(array.dtype, array.tolist())""#;
    let folder = Folder::new();
    let matrix = "int8 [[2, 4, 6], [8, 10, -12]]";
    assert_eq!(folder.shell(script).ok(), format!("{matrix}\n{matrix}\nint32 7\nint32 7\n"));
    for (command, cause) in [
        ("sluice run scale.mlir -i x=large.npy", "`x[0, 2]` is no value of i8"),
        ("sluice run scale.mlir -i x=complex.npy", "has the dtype '<c16'"),
        ("head -c 130 x.npy > cut.npy; sluice run scale.mlir -i x=cut.npy", "not a readable NumPy file"),
        ("sluice run scale.mlir -i in.npz -o other.npy", "no output named `other`"),
    ] {
        let message = folder.shell(command).refused();
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn the_result_can_go_to_a_file() {
    let folder = Folder::new();
    assert_eq!(folder.shell("sluice run scale.mlir --seed 2 -o out.json").ok(), "");
    assert_eq!(folder.read("out.json"), folder.shell("sluice run scale.mlir --seed 2").ok());
}
