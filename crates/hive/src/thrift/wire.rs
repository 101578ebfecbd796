//! How each Thrift type is written and read.

use std::collections::BTreeMap;

use bytes::Bytes;

use super::{DecodeError, Reader};

/// Ends the fields of a struct.
pub(crate) const STOP: u8 = 0;

/// The tag that precedes a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Bool = 2,
    Byte = 3,
    Double = 4,
    I16 = 6,
    I32 = 8,
    I64 = 10,
    Binary = 11,
    Struct = 12,
    Map = 13,
    Set = 14,
    List = 15,
}

impl Kind {
    pub(super) fn from_tag(tag: u8) -> Result<Self, DecodeError> {
        use Kind::*;
        [
            Binary, Struct, I32, I64, Bool, List, Map, I16, Double, Byte, Set,
        ]
        .into_iter()
        .find(|&kind| kind as u8 == tag)
        .ok_or(DecodeError::UnknownType(tag))
    }

    /// The size of the smallest value, which for a number is the size of them all.
    pub(super) fn min_size(self) -> usize {
        match self {
            Self::Bool | Self::Byte | Self::Struct => 1,
            Self::I16 => 2,
            Self::I32 | Self::Binary => 4,
            Self::Set | Self::List => 5,
            Self::Map => 6,
            Self::Double | Self::I64 => 8,
        }
    }
}

/// A value with a Thrift encoding.
pub(crate) trait Wire: Sized {
    const KIND: Kind;
    fn write(&self, out: &mut Vec<u8>);
    fn read(reader: &mut Reader) -> Result<Self, DecodeError>;
}

/// A member of a struct: required as `T`, optional as `Option<T>`.
pub(crate) trait Field: Sized {
    type Value: Wire;
    fn value(&self) -> Option<&Self::Value>;
    /// `None` if the field is required and absent.
    fn from_value(value: Option<Self::Value>) -> Option<Self>;
}

impl<T: Wire> Field for T {
    type Value = T;

    fn value(&self) -> Option<&T> {
        Some(self)
    }

    fn from_value(value: Option<T>) -> Option<T> {
        value
    }
}

impl<T: Wire> Field for Option<T> {
    type Value = T;

    fn value(&self) -> Option<&T> {
        self.as_ref()
    }

    fn from_value(value: Option<T>) -> Option<Self> {
        Some(value)
    }
}

pub(crate) fn write_field<F: Field>(out: &mut Vec<u8>, id: i16, field: &F) {
    if let Some(value) = field.value() {
        out.push(F::Value::KIND as u8);
        id.write(out);
        value.write(out);
    }
}

/// Transports refuse to send a message long enough for this to overflow.
pub(crate) fn write_len(out: &mut Vec<u8>, len: usize) {
    (len as i32).write(out);
}

macro_rules! numbers {
    ($($number:ty => $kind:ident),*) => {$(
        impl Wire for $number {
            const KIND: Kind = Kind::$kind;

            fn write(&self, out: &mut Vec<u8>) {
                out.extend_from_slice(&self.to_be_bytes());
            }

            fn read(reader: &mut Reader) -> Result<Self, DecodeError> {
                reader.array().map(Self::from_be_bytes)
            }
        }
    )*};
}

numbers!(i8 => Byte, i16 => I16, i32 => I32, i64 => I64, f64 => Double);

impl Wire for bool {
    const KIND: Kind = Kind::Bool;

    fn write(&self, out: &mut Vec<u8>) {
        out.push(u8::from(*self));
    }

    fn read(reader: &mut Reader) -> Result<Self, DecodeError> {
        Ok(i8::read(reader)? != 0)
    }
}

impl Wire for Bytes {
    const KIND: Kind = Kind::Binary;

    fn write(&self, out: &mut Vec<u8>) {
        write_len(out, self.len());
        out.extend_from_slice(self);
    }

    fn read(reader: &mut Reader) -> Result<Self, DecodeError> {
        let len = reader.count(1)?;
        reader.take(len)
    }
}

impl Wire for String {
    const KIND: Kind = Kind::Binary;

    fn write(&self, out: &mut Vec<u8>) {
        write_len(out, self.len());
        out.extend_from_slice(self.as_bytes());
    }

    fn read(reader: &mut Reader) -> Result<Self, DecodeError> {
        let bytes = Bytes::read(reader)?;
        reader.charge::<u8>(bytes.len())?;
        let text = str::from_utf8(&bytes).map_err(|_| DecodeError::NotUtf8)?;
        Ok(text.to_owned())
    }
}

impl<T: Wire> Wire for Vec<T> {
    const KIND: Kind = Kind::List;

    fn write(&self, out: &mut Vec<u8>) {
        out.push(T::KIND as u8);
        write_len(out, self.len());
        self.iter().for_each(|item| item.write(out));
    }

    fn read(reader: &mut Reader) -> Result<Self, DecodeError> {
        let count = reader.container([T::KIND])?;
        reader.charge::<T>(count)?;
        reader.nested(|reader| (0..count).map(|_| T::read(reader)).collect())
    }
}

impl<K: Wire + Ord, V: Wire> Wire for BTreeMap<K, V> {
    const KIND: Kind = Kind::Map;

    fn write(&self, out: &mut Vec<u8>) {
        out.extend([K::KIND as u8, V::KIND as u8]);
        write_len(out, self.len());
        for (key, value) in self {
            key.write(out);
            value.write(out);
        }
    }

    fn read(reader: &mut Reader) -> Result<Self, DecodeError> {
        let count = reader.container([K::KIND, V::KIND])?;
        reader.charge::<(K, V)>(count)?;
        reader.nested(|reader| {
            (0..count)
                .map(|_| Ok((K::read(reader)?, V::read(reader)?)))
                .collect()
        })
    }
}
