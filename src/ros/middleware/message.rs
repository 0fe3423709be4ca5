//! A C message of any type, and safe access to its fields through introspection.

use std::borrow::Cow;
use std::ffi::{CStr, c_void};
use std::marker::PhantomData;
use std::ptr;

use anyhow::{Context, Result, bail, ensure};
use r2r_rcl::{
    rosidl_runtime_c__String as RosString, rosidl_runtime_c__String__assignn,
    rosidl_runtime_c__U16String as RosWideString,
    rosidl_runtime_c__message_initialization as Initialization,
    rosidl_typesupport_introspection_c__MessageMember as Member,
    rosidl_typesupport_introspection_c__MessageMembers as Members,
};

use super::rcl::to_slice;
use super::types::MessageType;
use crate::protocol::FieldType;

// `rosidl_typesupport_introspection_c_field_types`, apart from the integers.
const FLOAT: u8 = 1;
const DOUBLE: u8 = 2;
const BOOLEAN: u8 = 6;
const STRING: u8 = 16;
const WIDE_STRING: u8 = 17;
const MESSAGE: u8 = 18;

/// Evaluates `$integer` with `$type` as the Rust type of an integer's type id, or else `$other`.
macro_rules! match_integer {
    ($id:expr, $type:ident => $integer:expr, _ => $other:expr) => {
        match_integer!(@arms $id, $type, $integer, $other,
            4 | 7 | 8 => u8, 9 => i8, 5 | 10 => u16, 11 => i16, 12 => u32, 13 => i32, 14 => u64, 15 => i64)
    };
    (@arms $id:expr, $type:ident, $integer:expr, $other:expr, $($ids:pat => $rust:ty),*) => {
        match $id {
            $($ids => {
                type $type = $rust;
                $integer
            })*
            _ => $other,
        }
    };
}

/// An initialized C message.
pub(in crate::ros) struct Message {
    pub(super) message_type: MessageType,
    /// `u128` has the strictest alignment of any field.
    memory: Box<[u128]>,
}

impl Message {
    /// Creates a message with default values.
    pub(in crate::ros) fn new(message_type: MessageType) -> Self {
        let members = message_type.members;
        let memory = vec![0; members.size_of_.div_ceil(size_of::<u128>())].into();
        let mut message = Self { message_type, memory };
        if let Some(initialize) = members.init_function {
            // SAFETY: The memory is zeroed, aligned, and at least `size_of_` bytes long.
            unsafe {
                initialize(message.as_mut_ptr(), Initialization::ROSIDL_RUNTIME_C_MSG_INIT_ALL)
            };
        }
        message
    }

    pub(in crate::ros) fn root(&self) -> Field<'_> {
        Field::new(Shape::from(self.message_type), self.as_ptr().cast_mut())
    }

    pub(in crate::ros) fn root_mut(&mut self) -> FieldMut<'_> {
        FieldMut(Field::new(Shape::from(self.message_type), self.as_mut_ptr()))
    }

    pub(super) fn as_ptr(&self) -> *const c_void {
        self.memory.as_ptr().cast()
    }

    pub(super) fn as_mut_ptr(&mut self) -> *mut c_void {
        self.memory.as_mut_ptr().cast()
    }
}

impl Drop for Message {
    fn drop(&mut self) {
        if let Some(finalize) = self.message_type.members.fini_function {
            // SAFETY: `new` has initialized the message.
            unsafe { finalize(self.as_mut_ptr()) };
        }
    }
}

/// The type of a field.
#[derive(Clone, Copy, Default)]
pub(super) enum Shape {
    /// The message type has no such field. It reads as zero or empty, and ignores writes, which
    /// absorbs most differences between distributions.
    #[default]
    Missing,
    Scalar(&'static Member),
    List(&'static Member),
    Message(&'static Members),
}

// SAFETY: It points only to the immutable, static tables of a `MessageType`.
unsafe impl Send for Shape {}

impl From<MessageType> for Shape {
    fn from(message_type: MessageType) -> Self {
        Self::Message(message_type.members)
    }
}

impl Shape {
    /// Returns the type of one value of `member`, whether or not that is a list.
    fn from_item(member: &'static Member) -> Self {
        match member.type_id_ {
            // SAFETY: Such a member points to a static introspection handle.
            MESSAGE => Self::Message(unsafe { &*(*member.members_).data.cast() }),
            _ => Self::Scalar(member),
        }
    }

    /// Returns the type of a list's items.
    pub(super) fn item(self) -> Self {
        let Self::List(member) = self else { return Self::Missing };
        Self::from_item(member)
    }

    /// Returns the name and the accessor of each member of a message.
    pub(super) fn members(self) -> impl Iterator<Item = (&'static str, Accessor)> {
        let (parent, table) = match self {
            // SAFETY: The table is static, and has `member_count_` entries.
            Self::Message(members) => (ptr::from_ref(members), unsafe {
                to_slice(members.members_, members.member_count_ as _)
            }),
            _ => (ptr::null(), &[][..]),
        };
        table.iter().filter_map(move |member: &'static Member| {
            // SAFETY: Each name is a static C string.
            let name = unsafe { CStr::from_ptr(member.name_) }.to_str().ok()?;
            let shape = if member.is_array_ { Self::List(member) } else { Self::from_item(member) };
            let accessor = Accessor { parent: parent.addr(), offset: member.offset_ as _, shape };
            (name != "structure_needs_at_least_one_member").then_some((name, accessor))
        })
    }

    /// Returns the type with its ranges and bounds.
    pub(super) fn describe(self) -> FieldType {
        let to_bound = |length: usize| Some(length).filter(|&length| length > 0);
        match self {
            Self::Missing => FieldType::Unknown,
            Self::Message(_) => FieldType::Message(
                self.members()
                    .map(|(name, member)| (name.into(), member.shape.describe()))
                    .collect(),
            ),
            Self::List(member) => FieldType::List {
                item: self.item().describe().into(),
                min_length: if member.is_upper_bound_ { 0 } else { member.array_size_ },
                max_length: to_bound(member.array_size_),
            },
            Self::Scalar(member) => match member.type_id_ {
                FLOAT => FieldType::Float32,
                DOUBLE => FieldType::Float64,
                BOOLEAN => FieldType::Boolean,
                STRING => FieldType::Text { max_length: to_bound(member.string_upper_bound_) },
                WIDE_STRING => {
                    FieldType::WideText { max_length: to_bound(member.string_upper_bound_) }
                }
                id => match_integer!(id,
                    T => FieldType::Integer { min: T::MIN as _, max: T::MAX as _ },
                    _ => FieldType::Unknown),
            },
        }
    }

    /// Resolves a path of member names, such as `pose.position.x`.
    pub(super) fn resolve(self, path: &str) -> Accessor {
        let find_member = |shape: Self, name: &str| {
            shape.members().find(|(known, _)| *known == name).map(|(_, accessor)| accessor)
        };
        let mut names = path.split('.');
        let first = names.next().and_then(|name| find_member(self, name)).unwrap_or_default();
        let accessor = names.try_fold(first, |outer, name| {
            let inner = find_member(outer.shape, name)?;
            Some(Accessor { offset: outer.offset + inner.offset, shape: inner.shape, ..outer })
        });
        accessor.unwrap_or_default()
    }
}

/// The offset and the type of a field within one message type.
#[derive(Clone, Copy, Default)]
pub(super) struct Accessor {
    /// The address of that message type's table.
    parent: usize,
    offset: usize,
    pub(super) shape: Shape,
}

/// The value of a field that is neither a list nor a message.
#[derive(Debug)]
pub(super) enum Scalar<'a> {
    Boolean(bool),
    Integer(i128),
    Float(f64),
    String(Cow<'a, str>),
}

/// A message, or a part of one.
#[derive(Clone, Copy)]
pub(in crate::ros) struct Field<'a> {
    shape: Shape,
    /// Points to an initialized value of `shape`, unless that is `Missing`.
    pointer: *mut c_void,
    message: PhantomData<&'a Message>,
}

impl<'a> Field<'a> {
    fn new(shape: Shape, pointer: *mut c_void) -> Self {
        Self { shape, pointer, message: PhantomData }
    }

    fn missing() -> Self {
        Self::new(Shape::Missing, ptr::null_mut())
    }

    pub(super) fn shape(self) -> Shape {
        self.shape
    }

    /// Returns the field at a path of member names.
    pub(in crate::ros) fn get(self, path: &str) -> Self {
        self.at(self.shape.resolve(path))
    }

    /// Returns the field of `accessor`, which is missing if that is for another message type.
    pub(super) fn at(self, accessor: Accessor) -> Self {
        match self.shape {
            Shape::Message(members) if ptr::from_ref(members).addr() == accessor.parent => {
                Self::new(accessor.shape, self.pointer.wrapping_byte_add(accessor.offset))
            }
            _ => Self::missing(),
        }
    }

    /// Returns the length of a list, and zero for any other field.
    pub(super) fn item_count(self) -> usize {
        let Shape::List(member) = self.shape else { return 0 };
        // SAFETY: The function belongs to this list.
        member.size_function.map_or(0, |count_items| unsafe { count_items(self.pointer) })
    }

    pub(super) fn item(self, index: usize) -> Self {
        match self.shape {
            Shape::List(Member { get_function: Some(get_item), .. })
                if index < self.item_count() =>
            {
                // SAFETY: The function belongs to this list, and only computes the item's address.
                Self::new(self.shape.item(), unsafe { get_item(self.pointer, index) })
            }
            _ => Self::missing(),
        }
    }

    pub(in crate::ros) fn items(self) -> impl ExactSizeIterator<Item = Self> {
        (0..self.item_count()).map(move |index| self.item(index))
    }

    /// Returns the items of a list of 8-bit integers. It is empty for any other field.
    pub(in crate::ros) fn bytes(self) -> &'a [u8] {
        let first = self.item(0);
        let Shape::Scalar(member) = first.shape else { return &[] };
        let length = match_integer!(member.type_id_, T => usize::from(size_of::<T>() == 1), _ => 0);
        // SAFETY: A list's items are contiguous, and the length is zero unless each is one byte.
        unsafe { to_slice(first.pointer.cast(), length * self.item_count()) }
    }

    pub(super) fn scalar(self) -> Option<Scalar<'a>> {
        let (Shape::Scalar(member), pointer) = (self.shape, self.pointer) else { return None };
        // SAFETY: Each cast is to the type that `type_id_` names.
        unsafe {
            Some(match member.type_id_ {
                FLOAT => Scalar::Float((*pointer.cast::<f32>()).into()),
                DOUBLE => Scalar::Float(*pointer.cast()),
                BOOLEAN => Scalar::Boolean(*pointer.cast::<u8>() != 0),
                STRING => {
                    let string = &*pointer.cast::<RosString>();
                    let bytes = to_slice(string.data.cast(), string.size);
                    Scalar::String(String::from_utf8_lossy(bytes))
                }
                WIDE_STRING => Scalar::String((*pointer.cast::<RosWideString>()).to_str().into()),
                id => match_integer!(id,
                    T => Scalar::Integer((*pointer.cast::<T>()).into()),
                    _ => return None),
            })
        }
    }

    pub(in crate::ros) fn is_true(self) -> bool {
        matches!(self.scalar(), Some(Scalar::Boolean(true)))
    }

    pub(in crate::ros) fn float(self) -> f64 {
        if let Some(Scalar::Float(number)) = self.scalar() { number } else { 0.0 }
    }

    /// Returns the integer, or zero if `T` cannot hold it.
    pub(in crate::ros) fn integer<T: TryFrom<i128> + Default>(self) -> T {
        let Some(Scalar::Integer(number)) = self.scalar() else { return T::default() };
        number.try_into().unwrap_or_default()
    }

    pub(in crate::ros) fn string(self) -> Cow<'a, str> {
        if let Some(Scalar::String(text)) = self.scalar() { text } else { "".into() }
    }
}

/// A message, or a part of one, that can be written.
pub(in crate::ros) struct FieldMut<'a>(Field<'a>);

impl FieldMut<'_> {
    pub(super) fn shape(&self) -> Shape {
        self.0.shape
    }

    pub(in crate::ros) fn get(&mut self, path: &str) -> FieldMut<'_> {
        FieldMut(self.0.get(path))
    }

    pub(super) fn at(&mut self, accessor: Accessor) -> FieldMut<'_> {
        FieldMut(self.0.at(accessor))
    }

    pub(in crate::ros) fn item(&mut self, index: usize) -> FieldMut<'_> {
        FieldMut(self.0.item(index))
    }

    /// Makes room for `length` items. A fixed-size array keeps its length and its values, and any
    /// other list gets default values.
    pub(in crate::ros) fn resize(&mut self, length: usize) -> Result<()> {
        let member = match self.0.shape {
            Shape::List(member) => member,
            Shape::Missing => return Ok(()),
            _ => bail!("the field is not a list"),
        };
        // The generated function checks no bound.
        let max_length = member.array_size_;
        ensure!(
            max_length == 0 || length <= max_length,
            "the list has {length} items, expected at most {max_length}"
        );
        if max_length == 0 || member.is_upper_bound_ {
            // SAFETY: The function belongs to this list, and `&mut self` excludes views of its items.
            let is_resized = (member.resize_function)
                .is_some_and(|resize| unsafe { resize(self.0.pointer, length) });
            ensure!(is_resized, "cannot allocate {length} items");
        }
        Ok(())
    }

    /// Writes `value`. Fails if the field cannot hold it.
    pub(super) fn set(&mut self, value: Scalar) -> Result<()> {
        let (member, pointer) = match self.0.shape {
            Shape::Scalar(member) => (member, self.0.pointer),
            Shape::Missing => return Ok(()),
            _ => bail!("the field is a list or a message"),
        };
        let max_length = Some(member.string_upper_bound_).filter(|&bound| bound > 0);
        let check_string = |text: &str, length: usize| {
            ensure!(!text.contains('\0'), "a string cannot hold a NUL character");
            let max_length = max_length.unwrap_or(usize::MAX);
            ensure!(length <= max_length, "the length is {length}, expected at most {max_length}");
            Ok(())
        };
        // SAFETY: Each cast is to the type that `type_id_` names.
        unsafe {
            match (member.type_id_, value) {
                (FLOAT | DOUBLE, Scalar::Integer(number)) => {
                    self.set(Scalar::Float(number as _))?
                }
                (FLOAT, Scalar::Float(number)) => *pointer.cast() = number as f32,
                (DOUBLE, Scalar::Float(number)) => *pointer.cast() = number,
                (BOOLEAN, Scalar::Boolean(flag)) => *pointer.cast() = flag,
                (STRING, Scalar::String(text)) => {
                    check_string(&text, text.len())?;
                    let (string, start) = (pointer.cast(), text.as_ptr().cast());
                    let is_set = rosidl_runtime_c__String__assignn(string, start, text.len());
                    ensure!(is_set, "cannot allocate {} bytes", text.len());
                }
                (WIDE_STRING, Scalar::String(text)) => {
                    check_string(&text, text.encode_utf16().count())?;
                    (*pointer.cast::<RosWideString>()).assign(&text);
                }
                (id, Scalar::Integer(number)) => match_integer!(id,
                    T => {
                        let value = T::try_from(number).ok();
                        *pointer.cast::<T>() = value.with_context(|| {
                            format!("the field takes {} to {}, not {number}", T::MIN, T::MAX)
                        })?;
                    },
                    _ => bail!("the field is not a number")),
                _ => bail!("the field has another type"),
            }
        }
        Ok(())
    }
}
