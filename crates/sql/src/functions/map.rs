//! Maps.

use std::collections::{BTreeMap, BTreeSet};

use super::datum::Datum;
use super::kernel::{Kernel, ok, strict, total};
use crate::error::{Result, fail};

pub const KERNELS: &[Kernel] = &[
    total("map", "", |a, _| {
        from_pairs(a.chunks(2).map(|pair| (pair[0].clone(), pair[1].clone())))
    }),
    strict(
        "map_from_arrays",
        "array<K> array<V> -> map<K,V>",
        |a, _| {
            if a[0].list().len() != a[1].list().len() {
                fail!(
                    "INVALID_PARAMETER_VALUE",
                    "The keys and values of a map must be equally many."
                );
            }
            from_pairs(a[0].list().iter().cloned().zip(a[1].list().iter().cloned()))
        },
    ),
    strict("map_from_entries", "!array<entry> -> map<K,V>", |a, _| {
        if a[0].list().contains(&Datum::Null) {
            Ok(Datum::Null)
        } else {
            from_pairs(pairs(&a[0]))
        }
    }),
    strict("map_concat", "!map<K,V>* -> map<K,V>", |a, _| {
        from_pairs(a.iter().flat_map(pairs))
    }),
    strict("map_entries", "map<K,V> -> array<entry>", |a, _| ok(&a[0])),
    strict("map_keys", "map<K,V> -> array<K>", |a, _| {
        Ok(a[0].list().iter().map(|entry| &entry.list()[0]).collect())
    }),
    strict("map_values", "map<K,V> -> array<V>", |a, _| {
        Ok(a[0].list().iter().map(|entry| &entry.list()[1]).collect())
    }),
    strict("map_contains_key", "!map<K,V> !K -> boolean", |a, _| {
        ok(find(a).is_some())
    }),
    strict("zip_maps", "", |a, _| {
        let [left, right] = [&a[0], &a[1]].map(|map| pairs(map).collect::<BTreeMap<_, _>>());
        let keys = pairs(&a[0]).chain(pairs(&a[1]).filter(|(key, _)| !left.contains_key(key)));
        Ok(keys
            .map(|(key, _)| {
                [Some(&key), left.get(&key), right.get(&key)]
                    .into_iter()
                    .collect::<Datum>()
            })
            .collect())
    }),
    strict("map_value", "", |a, _| ok(find(a))),
];

fn pairs<'a>(map: &Datum<'a>) -> impl Iterator<Item = (Datum<'a>, Datum<'a>)> {
    map.list()
        .iter()
        .map(|entry| (entry.list()[0].clone(), entry.list()[1].clone()))
}

fn find<'d, 'a>(a: &'d [Datum<'a>]) -> Option<&'d Datum<'a>> {
    a[0].list()
        .iter()
        .map(Datum::list)
        .find(|entry| entry[0] == a[1])
        .map(|entry| &entry[1])
}

pub fn from_pairs<'a>(
    pairs: impl IntoIterator<Item = (Datum<'a>, Datum<'a>)>,
) -> Result<Datum<'a>> {
    let mut keys = BTreeSet::new();
    let entry = |(key, value): (Datum<'a>, _)| {
        if key.is_null() {
            fail!("NULL_MAP_KEY", "Cannot use null as map key.");
        }
        if !keys.insert(key.clone()) {
            fail!(
                "DUPLICATED_MAP_KEY",
                "A map cannot have the same key twice."
            );
        }
        Ok(vec![key, value])
    };
    pairs.into_iter().map(entry).collect()
}
