//! Macros that stand in for Thrift's code generator.

/// Declares structs as `Name { id: field: Type, ... }`. An `Option` is an optional field, and
/// fields that are not declared are skipped.
macro_rules! structs {
    ($($(#[$meta:meta])* $name:ident { $($id:literal: $field:ident: $type:ty),* $(,)? })*) => {$(
        $(#[$meta])*
        #[derive(Clone, Debug, PartialEq)]
        pub(crate) struct $name {
            $(pub(crate) $field: $type,)*
        }

        impl $crate::thrift::Wire for $name {
            const KIND: $crate::thrift::Kind = $crate::thrift::Kind::Struct;

            fn write(&self, out: &mut Vec<u8>) {
                $($crate::thrift::write_field(out, $id, &self.$field);)*
                out.push($crate::thrift::STOP);
            }

            fn read(
                reader: &mut $crate::thrift::Reader,
            ) -> Result<Self, $crate::thrift::DecodeError> {
                $(let mut $field = None;)*
                reader.fields(|reader, id, kind| match id {
                    $($id => reader.value(kind).map(|value| $field = Some(value)),)*
                    _ => reader.skip(kind),
                })?;
                Ok(Self {$(
                    $field: <$type as $crate::thrift::Field>::from_value($field).ok_or(
                        $crate::thrift::DecodeError::Missing(
                            concat!(stringify!($name), ".", stringify!($field)),
                        ),
                    )?,
                )*})
            }
        }
    )*};
}

/// Declares unions as `Name { id: Variant(Type), ... }`.
macro_rules! unions {
    ($($(#[$meta:meta])* $name:ident { $($id:literal: $variant:ident($type:ty)),* $(,)? })*) => {$(
        $(#[$meta])*
        #[derive(Clone, Debug, PartialEq)]
        pub(crate) enum $name {
            $($variant($type),)*
        }

        impl $crate::thrift::Wire for $name {
            const KIND: $crate::thrift::Kind = $crate::thrift::Kind::Struct;

            fn write(&self, out: &mut Vec<u8>) {
                match self {
                    $(Self::$variant(value) => $crate::thrift::write_field(out, $id, value),)*
                }
                out.push($crate::thrift::STOP);
            }

            fn read(
                reader: &mut $crate::thrift::Reader,
            ) -> Result<Self, $crate::thrift::DecodeError> {
                let mut found = None;
                reader.fields(|reader, id, kind| match id {
                    $($id => reader.value(kind).map(|value| found = Some(Self::$variant(value))),)*
                    _ => reader.skip(kind),
                })?;
                found.ok_or($crate::thrift::DecodeError::Missing(
                    concat!("a known member of ", stringify!($name)),
                ))
            }
        }
    )*};
}

/// Declares an enum as constants of a newtype, since a newer peer may send other values.
macro_rules! enumeration {
    ($(#[$meta:meta])* $name:ident { $($constant:ident = $value:literal),* $(,)? }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub(crate) struct $name(pub(crate) i32);

        impl $name {
            $(pub(crate) const $constant: Self = Self($value);)*
        }

        impl $crate::thrift::Wire for $name {
            const KIND: $crate::thrift::Kind = $crate::thrift::Kind::I32;

            fn write(&self, out: &mut Vec<u8>) {
                self.0.write(out);
            }

            fn read(
                reader: &mut $crate::thrift::Reader,
            ) -> Result<Self, $crate::thrift::DecodeError> {
                <i32 as $crate::thrift::Wire>::read(reader).map(Self)
            }
        }
    };
}

pub(crate) use {enumeration, structs, unions};
