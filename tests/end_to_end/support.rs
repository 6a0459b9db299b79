//! Runs the real binary in a scratch folder.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use serde_json::Value;
use tempfile::TempDir;

pub const SLUICE: &str = env!("CARGO_BIN_EXE_sluice");

/// Doubles `%x` in place and returns `%n`.
pub const SCALE: &str = "\
func.func @scale(%x: memref<2x3xi8>, %n: i32) -> i32 {
  affine.for %i = 0 to 2 {
    affine.for %j = 0 to 3 {
      %old = affine.load %x[%i, %j] : memref<2x3xi8>
      %new = arith.addi %old, %old : i8
      affine.store %new, %x[%i, %j] : memref<2x3xi8>
    }
  }
  return %n : i32
}
";

pub fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

pub fn json(text: &str) -> Value {
    serde_json::from_str(text).unwrap_or_else(|error| panic!("{error} in {text}"))
}

/// A scratch folder that starts with `scale.mlir`.
pub struct Folder(TempDir);

/// How a command ended.
pub struct Ended {
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Folder {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap()).with("scale.mlir", SCALE)
    }

    pub fn with(self, name: &str, contents: impl AsRef<[u8]>) -> Self {
        fs::write(self.path(name), contents).unwrap();
        self
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// `script` in bash, with our `sluice` on the path.
    pub fn command(&self, script: &str) -> Command {
        let ours = Path::new(SLUICE).parent().unwrap().display();
        let mut command = Command::new("bash");
        command.args(["-e", "-o", "pipefail", "-c", script]).current_dir(self.0.path());
        command.env("PATH", format!("{ours}:{}", std::env::var("PATH").unwrap())).env_remove("CLICOLOR_FORCE");
        command
    }

    pub fn shell(&self, script: &str) -> Ended {
        self.command(script).output().unwrap().into()
    }
}

impl From<Output> for Ended {
    fn from(output: Output) -> Self {
        let [stdout, stderr] = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes).into());
        Self { status: output.status.code(), stdout, stderr }
    }
}

impl Ended {
    /// The standard output of a success.
    #[track_caller]
    pub fn ok(self) -> String {
        assert_eq!(self.status, Some(0), "{}{}", self.stdout, self.stderr);
        self.stdout
    }

    /// The message of a refusal, which prints nothing else.
    #[track_caller]
    pub fn refused(self) -> String {
        assert_eq!((self.status, &*self.stdout), (Some(1), ""), "{}", self.stderr);
        self.stderr
    }
}
