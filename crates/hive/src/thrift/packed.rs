//! A list that stays in its wire form.

use std::marker::PhantomData;

use bytes::Bytes;

use super::{DecodeError, Kind, Reader, Wire, write_len};

/// A `list<T>` that is written and read in one piece, with no allocation for each item.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Packed<T> {
    len: usize,
    encoded: Bytes,
    item: PhantomData<T>,
}

impl<T: Wire> Packed<T> {
    /// `encoded` must be `len` values of `T`, one after another.
    pub(crate) fn new(len: usize, encoded: impl Into<Bytes>) -> Self {
        Self {
            len,
            encoded: encoded.into(),
            item: PhantomData,
        }
    }

    pub(crate) fn items(self) -> impl Iterator<Item = Result<T, DecodeError>> {
        let mut reader = Reader::new(self.encoded);
        (0..self.len).map(move |_| T::read(&mut reader))
    }
}

impl<T: Wire> Wire for Packed<T> {
    const KIND: Kind = Kind::List;

    fn write(&self, out: &mut Vec<u8>) {
        out.push(T::KIND as u8);
        write_len(out, self.len);
        out.extend_from_slice(&self.encoded);
    }

    fn read(reader: &mut Reader) -> Result<Self, DecodeError> {
        let len = reader.container([T::KIND])?;
        Ok(Self::new(len, reader.take_encoded(T::KIND, len)?))
    }
}
