//! `slackwater tpch`

use std::io::{self, Write};
use std::num::NonZero;
use std::path::PathBuf;

use anyhow::Result;
use indicatif::ProgressBar;
use slackwater_tpch::{Dataset, Origin, Scale};

#[derive(clap::Args)]
pub struct Tpch {
    /// The scale factor; 1 is 8.7 million rows
    #[arg(long, value_name = "N", default_value_t = Scale::ONE)]
    scale: Scale,

    /// The files of each table that grows with the scale [default: one for each million rows]
    #[arg(long, value_name = "N")]
    files: Option<NonZero<u16>>,

    /// Where the tables' folders go. The same tables are reused; those of another scale are replaced
    dir: PathBuf,
}

impl Tpch {
    pub fn run(self) -> Result<()> {
        let mut dataset = Dataset::new(self.dir, self.scale)?;
        if let Some(files) = self.files {
            dataset = dataset.with_files(files);
        }
        generate(&dataset)?;
        for statement in dataset.ddl() {
            writeln!(io::stdout(), "{statement};")?;
        }
        Ok(())
    }
}

/// Generates or reuses the tables, and says which on standard error.
pub fn generate(dataset: &Dataset) -> Result<()> {
    let progress = ProgressBar::no_length();
    let origin = dataset.generate(&progress)?;
    let (scale, dir) = (dataset.scale(), dataset.dir().display());
    match origin {
        Origin::Generated => eprintln!(
            "Generated TPC-H at scale {scale} in {dir} ({:.1?})",
            progress.elapsed()
        ),
        Origin::Reused => eprintln!("Reusing TPC-H at scale {scale} in {dir}"),
    }
    Ok(())
}
