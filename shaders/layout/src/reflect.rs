//! Describes Rust definitions to the GLSL generator.

use std::marker::PhantomData;

use bytemuck::{Pod, Zeroable};
use glam::{IVec2, IVec3, Mat4, UVec2, UVec3, Vec2, Vec3, Vec4};

/// A type that has a GLSL spelling.
pub trait Glsl {
    /// The type's name in GLSL.
    fn glsl() -> String;
}

macro_rules! spell {
    ($($rust:ty => $glsl:literal),*) => {
        $(impl Glsl for $rust {
            fn glsl() -> String {
                $glsl.into()
            }
        })*
    };
}
spell!(u32 => "uint", i32 => "int", u64 => "uint64_t", f32 => "float", Vec2 => "vec2", Vec3 => "vec3", Vec4 => "vec4");
spell!(UVec2 => "uvec2", UVec3 => "uvec3", IVec2 => "ivec2", IVec3 => "ivec3", Mat4 => "mat4");

impl<T: Glsl, const N: usize> Glsl for [T; N] {
    fn glsl() -> String {
        format!("{}[{N}]", T::glsl())
    }
}

/// The device address of an array of `T`. GLSL reads an element as `pointer.at[index]`.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(transparent)]
pub struct Ptr<T>(pub u64, PhantomData<T>);

impl<T> Ptr<T> {
    /// Points at `address`.
    pub fn new(address: u64) -> Self {
        Self(address, PhantomData)
    }
}

impl<T> Default for Ptr<T> {
    fn default() -> Self {
        Self::new(0)
    }
}

impl<T: Glsl> Glsl for Ptr<T> {
    fn glsl() -> String {
        format!("{}Ptr", T::glsl())
    }
}

/// One member of a [`Struct`].
pub struct Field {
    /// The same in both languages.
    pub name: &'static str,
    /// Its GLSL type.
    pub glsl: String,
    /// Bytes from the start of the Rust struct.
    pub offset: usize,
}

/// A shared struct.
pub struct Struct {
    /// The same in both languages.
    pub name: &'static str,
    /// Bytes in Rust.
    pub size: usize,
    /// Members in order.
    pub fields: Vec<Field>,
}

/// The definitions of one source file.
pub struct Module {
    /// One GLSL declaration for each constant.
    pub constants: Vec<String>,
    /// Structs, each after those it uses.
    pub structs: Vec<Struct>,
}

/// Defines constants and structs, and a function `module` that describes them.
macro_rules! shared {
    (
        constants { $($(#[$constant_doc:meta])* $constant:ident: $constant_type:ty = $value:expr;)* }
        $($(#[$doc:meta])* struct $name:ident { $($(#[$field_doc:meta])* $field:ident: $type:ty,)* })*
    ) => {
        $($(#[$constant_doc])* pub const $constant: $constant_type = $value;)*
        $(
            $(#[$doc])*
            #[derive(Clone, Copy, Debug, PartialEq, bytemuck::Pod, bytemuck::Zeroable)]
            #[repr(C)]
            pub struct $name { $($(#[$field_doc])* pub $field: $type,)* }

            impl Default for $name {
                fn default() -> Self {
                    bytemuck::Zeroable::zeroed()
                }
            }

            impl crate::Glsl for $name {
                fn glsl() -> String {
                    stringify!($name).into()
                }
            }
        )*

        pub(crate) fn module() -> crate::Module {
            use crate::Glsl;
            crate::Module {
                constants: vec![$(
                    format!("const {} {} = {:?};", <$constant_type>::glsl(), stringify!($constant), $constant)
                ),*],
                structs: vec![$(crate::Struct {
                    name: stringify!($name),
                    size: size_of::<$name>(),
                    fields: vec![$(crate::Field {
                        name: stringify!($field),
                        glsl: <$type>::glsl(),
                        offset: std::mem::offset_of!($name, $field),
                    }),*],
                }),*],
            }
        }
    };
}
pub(crate) use shared;
