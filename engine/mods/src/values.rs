//! The values in scenes and settings. Each checks itself as it is read, so an error has its line.

use clastic_geometry::linear_from_srgb;
use glam::{DVec2, DVec3, EulerRot, Quat, Vec3};
use serde::Deserialize;

/// A number from `LOW` to `HIGH`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(try_from = "Number")]
pub struct Within<const LOW: i64, const HIGH: i64>(pub f64);

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a number such as 1.5, without quotes")]
enum Number {
    Any(f64),
}

impl<const LOW: i64, const HIGH: i64> TryFrom<Number> for Within<LOW, HIGH> {
    type Error = String;

    fn try_from(Number::Any(number): Number) -> Result<Self, String> {
        let in_range = (LOW as f64..=HIGH as f64).contains(&number);
        in_range.then_some(Self(number)).ok_or_else(|| format!("{number:?} is out of range; use {LOW} to {HIGH}"))
    }
}

/// In metres, as far as positions stay precise.
const REACH: f64 = 6e7;

/// A length in metres.
pub(crate) type Length = Within<0, { REACH as i64 }>;

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a number such as 1.5 or a list such as [1, 2, 3], without quotes")]
enum Numbers {
    One(f64),
    Many(Vec<f64>),
}

impl Numbers {
    fn list(&self) -> Result<&[f64], &'static str> {
        let list = match self {
            Self::One(number) => std::slice::from_ref(number),
            Self::Many(numbers) => numbers,
        };
        let in_range = list.iter().all(|number| number.abs() <= REACH);
        in_range.then_some(list).ok_or("a number is out of range; use -60000000 to 60000000")
    }
}

/// Defines a value that is written as one number or a list of them.
macro_rules! from_numbers {
    ($(#[$doc:meta])* $name:ident($inner:ty), $expected:literal, { $($arms:tt)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
        #[serde(try_from = "Numbers")]
        pub(crate) struct $name(pub $inner);

        impl TryFrom<Numbers> for $name {
            type Error = &'static str;

            fn try_from(numbers: Numbers) -> Result<Self, Self::Error> {
                let value = match *numbers.list()? { $($arms)* _ => None };
                value.map(Self).ok_or($expected)
            }
        }
    };
}

fn usable_scale(scale: DVec3) -> Option<Vec3> {
    (scale.abs().min_element() >= 1e-9).then_some(scale.as_vec3())
}

from_numbers!(
    /// A position.
    Point(DVec3), "expected three numbers, such as [1.5, 0, -4]", {
    [x, y, z] => Some(DVec3::new(x, y, z)),
});
from_numbers!(
    /// X and Z.
    Spot(DVec2), "expected x and z, such as [1.5, -4]", {
    [x, z] => Some(DVec2::new(x, z)),
});
from_numbers!(
    /// A middle's X and Z, and a radius.
    Circle((DVec2, f64)), "expected x, z and a radius, such as [1.5, -4, 10]", {
    [x, z, radius] => (radius >= 0.0).then_some((DVec2::new(x, z), radius)),
});
from_numbers!(
    /// The least and the greatest Y.
    Heights([f64; 2]), "expected the lowest and the highest, such as [0, 12]", {
    [low, high] => (low <= high).then_some([low, high]),
});
from_numbers!(
    /// A unit vector.
    Direction(Vec3), "expected three numbers that are not all 0, such as [1, 2, 0]", {
    [x, y, z] => DVec3::new(x, y, z).try_normalize().map(DVec3::as_vec3),
});
from_numbers!(
    /// A factor for all axes, or one for each.
    Scale(Vec3), "expected a number or three, such as 2 or [1, 2, 1], and none that is 0", {
    [all] => usable_scale(DVec3::splat(all)),
    [x, y, z] => usable_scale(DVec3::new(x, y, z)),
});
from_numbers!(
    /// Degrees about Y, or about each axis.
    Turn(Quat), "expected an angle or three, such as 90 or [0, 90, 10]", {
    [y] => Some(Quat::from_rotation_y(y.to_radians() as f32)),
    [x, y, z] => Some(Quat::from_euler(EulerRot::YXZ, y.to_radians() as f32, x.to_radians() as f32, z.to_radians() as f32)),
});
from_numbers!(
    /// A grid's copies along X, Y and Z.
    Counts([u32; 3]), "expected whole numbers from 1 up, as [across, along] or [across, up, along]", {
    [x, z] => whole([x, 1.0, z]),
    [x, y, z] => whole([x, y, z]),
});
from_numbers!(
    /// A grid's steps along X, Y and Z.
    Spacing(DVec3), "expected a distance, [across, along] or [across, up, along]", {
    [all] => Some(DVec3::splat(all)),
    [x, z] => Some(DVec3::new(x, 0.0, z)),
    [x, y, z] => Some(DVec3::new(x, y, z)),
});
from_numbers!(
    /// The least and the greatest of a positive factor.
    Sizes([f64; 2]), "expected the smallest and the largest, both above 0, such as [0.5, 2]", {
    [low, high] => (1e-9 <= low && low <= high).then_some([low, high]),
});
from_numbers!(
    /// A spotlight's inner and outer half-angle in degrees, written as whole angles.
    Beam([f32; 2]), "expected an angle from 1 to 178 degrees, or a smaller and a larger one, such as [30, 45]", {
    [outer] => half_angles(0.8 * outer, outer),
    [inner, outer] => half_angles(inner, outer),
});

fn whole(counts: [f64; 3]) -> Option<[u32; 3]> {
    counts.iter().all(|count| *count >= 1.0 && count.fract() == 0.0).then(|| counts.map(|count| count as u32))
}

fn half_angles(inner: f64, outer: f64) -> Option<[f32; 2]> {
    ((0.0..=outer).contains(&inner) && (1.0..=178.0).contains(&outer))
        .then(|| [inner, outer].map(|angle| angle as f32 / 2.0))
}

/// A linear colour. It is written as `"#rrggbb"` in sRGB, as paint programs give it, or as three linear numbers.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(try_from = "WrittenColor")]
pub struct Color(pub Vec3);

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a colour such as \"#ffcc88\" or [1, 0.6, 0.25]")]
enum WrittenColor {
    Hex(String),
    Linear(Vec<f32>),
}

impl TryFrom<WrittenColor> for Color {
    type Error = &'static str;

    fn try_from(written: WrittenColor) -> Result<Self, Self::Error> {
        let channels = match written {
            WrittenColor::Hex(text) => (text.strip_prefix('#'))
                .filter(|digits| digits.len() == 6 && !digits.starts_with('+'))
                .and_then(|digits| u32::from_str_radix(digits, 16).ok())
                .map(|rgb| [16, 8, 0].map(|shift| linear_from_srgb((rgb >> shift & 255) as f32 / 255.0))),
            WrittenColor::Linear(numbers) => numbers.try_into().ok(),
        };
        let color = channels.filter(|channels| channels.iter().all(|channel| (0.0..=1.0).contains(channel)));
        color
            .map(|color| Self(color.into()))
            .ok_or("expected a colour such as \"#ffcc88\", or three numbers from 0 to 1")
    }
}

/// One name or a list of them.
#[derive(Clone, Debug, Deserialize)]
#[serde(untagged, expecting = "expected a name in quotes, or a list such as [\"one\", \"two\"]")]
pub(crate) enum Names {
    One(String),
    Many(Vec<String>),
}

impl Default for Names {
    fn default() -> Self {
        Self::Many(Vec::new())
    }
}

impl Names {
    pub fn list(&self) -> &[String] {
        match self {
            Self::One(name) => std::slice::from_ref(name),
            Self::Many(names) => names,
        }
    }
}
