//! What a value goes through on its way into a table's column.

use slackwater_catalog::types;

use super::cast::cast;
use super::kernel::{Kernel, ok, strict};
use crate::SqlError;
use crate::error::fail;

pub const KERNELS: &[Kernel] =
    &[
        // A cast whose overflow is an error in either mode. It takes the column's name too.
        strict("store", "", |a, env| {
            cast(&a[0], &env.types[0], &env.returns, env).map_err(|error| {
            if !["CAST_OVERFLOW", "NUMERIC_VALUE"].iter().any(|c| error.class().starts_with(c)) {
                return error;
            }
            let [from, to] = [&env.types[0], &env.returns].map(types::sql_name);
            let message = format!(
                "A value of the type \"{from}\" overflows the column `{}` of the type \"{to}\". \
                 Use `try_cast` on it to store NULL instead.",
                a[1].text()
            );
            SqlError::new("CAST_OVERFLOW_IN_TABLE_INSERT", message)
        })
        }),
        // Only trailing spaces may be cut off.
        strict("fit_length", "", |a, _| {
            let (text, most) = (a[0].text(), a[1].int());
            match text.char_indices().nth(most as usize) {
                None => ok(&a[0]),
                Some((end, _)) if text[end..].bytes().all(|byte| byte == b' ') => {
                    ok(text[..end].to_owned())
                }
                Some(_) => fail!(
                    "EXCEED_LIMIT_LENGTH",
                    "Exceeds char/varchar type length limitation: {most}."
                ),
            }
        }),
        // Unlike `rpad`, it never cuts.
        strict("pad_to", "", |a, _| {
            let missing = (a[1].int() as usize).saturating_sub(a[0].text().chars().count());
            crate::limits::check_batch_size(missing)?;
            ok(a[0].text().to_owned() + &" ".repeat(missing))
        }),
    ];
