//! The eight tables and their generators.

use std::sync::LazyLock;

use arrow::record_batch::RecordBatchReader;
use tpchgen::distribution::Distributions;
use tpchgen::generators::{
    CustomerGenerator, LineItemGenerator, NationGenerator, OrderGenerator, PartGenerator,
    PartSuppGenerator, RegionGenerator, SupplierGenerator,
};
use tpchgen::text::TextPool;
use tpchgen_arrow::{
    CustomerArrow, LineItemArrow, NationArrow, OrderArrow, PartArrow, PartSuppArrow, RegionArrow,
    SupplierArrow,
};

use crate::Scale;

#[derive(Clone, Copy, Debug)]
pub(crate) enum Table {
    Lineitem,
    Orders,
    Partsupp,
    Part,
    Customer,
    Supplier,
    Nation,
    Region,
}

impl Table {
    /// Largest first, so that parallel generation ends on small files.
    pub const ALL: [Self; 8] = [
        Self::Lineitem,
        Self::Orders,
        Self::Partsupp,
        Self::Part,
        Self::Customer,
        Self::Supplier,
        Self::Nation,
        Self::Region,
    ];

    pub fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }

    /// About how many rows the table has, or `None` for the two that neither grow nor split.
    pub fn rows(self, scale: Scale) -> Option<u64> {
        let at_scale_one = match self {
            Self::Lineitem => 6_000_000.0,
            Self::Orders => 1_500_000.0,
            Self::Partsupp => 800_000.0,
            Self::Part => 200_000.0,
            Self::Customer => 150_000.0,
            Self::Supplier => 10_000.0,
            Self::Nation | Self::Region => return None,
        };
        Some((at_scale_one * scale.factor()) as u64)
    }

    /// The rows of slice `part` of `parts`, counting from 1.
    pub fn batches(self, scale: Scale, part: u16, parts: u16) -> Box<dyn RecordBatchReader> {
        let (lists, text) = (Distributions::static_default(), text_pool(scale));
        let (factor, part, parts) = (scale.factor(), part.into(), parts.into());
        macro_rules! batches {
            ($arrow:ident, $generator:ident $(, $slice:expr)*) => {
                Box::new($arrow::new($generator::new_with_distributions_and_text_pool(
                    $($slice,)* lists, text,
                )))
            };
        }
        match self {
            Self::Lineitem => batches!(LineItemArrow, LineItemGenerator, factor, part, parts),
            Self::Orders => batches!(OrderArrow, OrderGenerator, factor, part, parts),
            Self::Partsupp => Box::new(PartSuppArrow::new(PartSuppGenerator::new_with_text_pool(
                factor, part, parts, text,
            ))),
            Self::Part => batches!(PartArrow, PartGenerator, factor, part, parts),
            Self::Customer => batches!(CustomerArrow, CustomerGenerator, factor, part, parts),
            Self::Supplier => batches!(SupplierArrow, SupplierGenerator, factor, part, parts),
            Self::Nation => batches!(NationArrow, NationGenerator),
            Self::Region => batches!(RegionArrow, RegionGenerator),
        }
    }
}

/// The text that comments are cut from. The standard 300 MB take far longer to make than a tiny
/// data set does, so below scale 0.1 comments come from its first megabyte and differ from dbgen's.
fn text_pool(scale: Scale) -> &'static TextPool {
    static SMALL: LazyLock<TextPool> =
        LazyLock::new(|| TextPool::new(1 << 20, Distributions::static_default()));
    if scale.factor() < 0.1 {
        &SMALL
    } else {
        TextPool::get_or_init_default()
    }
}
