//! Counts checks, and prints each as it ends.

use std::fmt;

use anyhow::{Result, anyhow};

#[derive(Default)]
pub struct Tally {
    passed: usize,
    pub failed: usize,
}

impl Tally {
    pub fn record(&mut self, name: impl fmt::Display, outcome: Result<()>) {
        match outcome {
            Ok(()) => {
                self.passed += 1;
                println!("ok     {name}");
            }
            Err(error) => {
                self.failed += 1;
                println!("FAILED {name}: {error:#}");
            }
        }
    }

    /// Takes in a driver's lines of `ok NAME` and `FAILED NAME: REASON`. A driver that breaks off,
    /// or checks nothing, is a failure of its own.
    pub fn record_driver(&mut self, client: &str, output: Result<String>) {
        let output = match output {
            Ok(output) => output,
            Err(error) => return self.record(client, Err(error)),
        };
        let before = self.passed + self.failed;
        for line in output.lines() {
            if let Some(name) = line.strip_prefix("ok ") {
                self.record(format!("{client}: {name}"), Ok(()));
            } else if let Some(finding) = line.strip_prefix("FAILED ") {
                self.record(client, Err(anyhow!("{finding}")));
            }
        }
        if self.passed + self.failed == before {
            self.record(client, Err(anyhow!("the driver reported nothing")));
        }
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} passed, {} failed", self.passed, self.failed)
    }
}
