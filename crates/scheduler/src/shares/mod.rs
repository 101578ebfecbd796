//! Who gets the next slot, and who must give one up: a tree of groups, each ranked among its siblings.
//!
//! Spark ranks pools by running tasks over weight, which cannot split two slots 3:1. Here each group
//! also has a clock that advances by the slot time that it uses over its weight, and the group
//! whose clock is behind goes first. One that has been asleep starts ahead of the others, by a
//! bounded amount, so a group that uses less than its share never waits.

mod node;

use std::time::Duration;

use crate::Time;
use node::Node;
pub(crate) use node::Rule;

/// While groups compete, their clocks are compared this often.
pub(crate) const REVIEW_INTERVAL: Duration = Duration::from_millis(20);

/// Something that runs tasks, or would: a leaf of the tree.
pub(crate) struct Claimant<K> {
    /// Its groups from the root down, and then itself.
    pub path: Vec<(K, Rule)>,
    pub running: u32,
    pub waiting: u32,
}

/// Siblings must have the same kind of [`Rule`]. Ties go to the lower key.
#[derive(Clone, Debug)]
pub(crate) struct Shares<K> {
    root: Node<K>,
    now: Time,
}

impl<K: Ord + Clone> Shares<K> {
    pub fn new() -> Self {
        Self {
            root: Node::new(Rule::InOrder),
            now: Time::ZERO,
        }
    }

    /// Charges the time since the last call to those who ran then, and takes in the new state.
    pub fn update(&mut self, now: Time, slots: u32, claimants: Vec<Claimant<K>>) {
        self.root.charge((now - self.now).as_secs_f64());
        self.now = now;
        for claimant in claimants {
            self.root
                .add(&claimant.path, claimant.running, claimant.waiting);
        }
        self.root.settle(slots);
    }

    /// The paths of the claimants that wait, the most deserving first.
    pub fn waiting(&self) -> Vec<Vec<K>> {
        let mut paths = Vec::new();
        self.root.list_waiting(&mut Vec::new(), &mut paths);
        paths
    }

    /// The claimants that run, the least deserving first.
    pub fn running(&self) -> Vec<K> {
        let mut leaves = Vec::new();
        self.root.list_running(&mut leaves);
        leaves
    }

    /// Whether a group on `path` has all the slots that it may.
    pub fn is_at_its_maximum(&self, path: &[K]) -> bool {
        self.root.along(path).any(|(.., group)| group.is_full())
    }

    /// The claimants that should give a slot to the one at `path`, the least deserving first.
    pub fn outranked_by(&self, path: &[K]) -> Vec<K> {
        let mut leaves = Vec::new();
        for (parent, key, group) in self.root.along(path) {
            if group.is_full() {
                leaves.clear();
            } else {
                parent.list_outranked_by(key, &mut leaves);
            }
        }
        leaves
    }

    /// A copy in which nobody runs yet, for dealing out every slot anew with [`Self::give`].
    /// Those who ran keep a small advantage for as many slots as they had.
    pub fn emptied(&self) -> Self {
        let mut copy = self.clone();
        copy.root.empty();
        copy
    }

    /// Lets the claimant at `path` run on `slots` more.
    pub fn give(&mut self, path: &[K], slots: u32) {
        self.root.give(path, slots);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Spark's own vector for nested pools, which no file can describe.
    #[test]
    fn nested_pools_take_turns_as_in_spark() {
        let pool = |name, min, weight| {
            (
                name,
                Rule::Weighted {
                    weight,
                    min,
                    max: u32::MAX,
                },
            )
        };
        let leaves = [
            [pool("0", 3, 1.0), pool("00", 2, 2.0)],
            [pool("0", 3, 1.0), pool("01", 1, 1.0)],
            [pool("1", 4, 1.0), pool("10", 2, 2.0)],
            [pool("1", 4, 1.0), pool("11", 2, 1.0)],
        ];
        let stages = ["0", "1", "2", "3", "4", "5", "6", "7"]
            .into_iter()
            .enumerate();
        let claimants = stages.map(|(index, stage)| Claimant {
            path: [
                &leaves[index / 2][..],
                &[(stage, Rule::Even { last_turn: 0 })],
            ]
            .concat(),
            running: 0,
            waiting: 5,
        });
        let mut shares = Shares::new();
        shares.update(Time::ZERO, 4, claimants.collect());
        let picks = [(); 4].map(|()| {
            let path = shares.waiting().swap_remove(0);
            shares.give(&path, 1);
            path[2]
        });
        assert_eq!(picks, ["0", "4", "6", "2"]);
    }
}
