//! Random values. With a seed they are those of Spark's first partition.

use std::sync::LazyLock;

use super::hash::murmur3;
use super::kernel::{Kernel, ok, strict};

pub const KERNELS: &[Kernel] = &[
    // Takes the seed, and the row's number from 1.
    strict("seeded_draw", "", |a, _| {
        let first = advance(scramble(a[0].int()), 2 * a[1].int() as u64 - 1);
        let bits = ((first & ((1 << 26) - 1)) << 27) + (step(first) & ((1 << 27) - 1));
        ok(bits as f64 / (1_u64 << 53) as f64)
    }),
    // Takes an array, and a random fraction.
    strict("shuffled", "", |a, _| {
        let (mut items, mut state) = (
            a[0].list().to_vec(),
            scramble(a[1].float().to_bits() as i64),
        );
        for last in 1..items.len() {
            state = step(state);
            items.swap(last, (state % (last as u64 + 1)) as usize);
        }
        ok(items)
    }),
];

fn scramble(seed: i64) -> u64 {
    let low = murmur3(&seed.to_be_bytes(), 0x3c07_4a61);
    (u64::from(murmur3(&seed.to_be_bytes(), low)) << 32) | u64::from(low)
}

/// Marsaglia's xorshift.
fn step(mut state: u64) -> u64 {
    state ^= state << 21;
    state ^= state >> 35;
    state ^ (state << 4)
}

/// What each bit of a state becomes. Steps are linear in the bits, so this describes any number of them.
type Jump = [u64; 64];

fn jump(by: &Jump, state: u64) -> u64 {
    (0..64).fold(0, |next, bit| next ^ (by[bit] * (state >> bit & 1)))
}

/// A kernel has no state, so it jumps to its row's place in the sequence.
fn advance(state: u64, steps: u64) -> u64 {
    static DOUBLINGS: LazyLock<Vec<Jump>> = LazyLock::new(|| {
        let once: Jump = std::array::from_fn(|bit| step(1 << bit));
        std::iter::successors(Some(once), |by| Some(by.map(|state| jump(by, state))))
            .take(64)
            .collect()
    });
    (0..64)
        .filter(|bit| steps >> bit & 1 == 1)
        .fold(state, |state, bit| jump(&DOUBLINGS[bit], state))
}
