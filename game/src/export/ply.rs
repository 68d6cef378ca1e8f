//! Writes a cut as binary PLY.

use std::io::{self, Write};

use clastic::geometry::{Export, PLANE_RED_GREEN, PLANE_UV0};

pub fn write(out: &mut dyn Write, Export { mesh, error }: &Export) -> io::Result<()> {
    // Far from the origin, floats would add an error of their own.
    let reach =
        mesh.positions.iter().map(|position| position.distance(position.as_vec3().as_dvec3())).fold(0.0, f64::max);
    let doubles = reach > error / 64.0;
    let (uvs, colors) = (mesh.planes.has(PLANE_UV0), mesh.planes.has(PLANE_RED_GREEN));

    writeln!(out, "ply\nformat binary_little_endian 1.0\nelement vertex {}", mesh.positions.len())?;
    let properties = [
        (true, if doubles { "double" } else { "float" }, "x y z"),
        (true, "float", "nx ny nz"),
        (uvs, "float", "s t"),
        (colors, "uchar", "red green blue alpha"),
    ];
    for (_, kind, names) in properties.into_iter().filter(|(present, ..)| *present) {
        names.split(' ').try_for_each(|name| writeln!(out, "property {kind} {name}"))?;
    }
    writeln!(out, "element face {}\nproperty list uchar uint vertex_indices\nend_header", mesh.triangles.len())?;

    for (position, attributes) in mesh.positions.iter().zip(&mesh.attributes) {
        if doubles {
            out.write_all(bytemuck::bytes_of(position))?
        } else {
            out.write_all(bytemuck::bytes_of(&position.as_vec3()))?
        }
        out.write_all(bytemuck::bytes_of(&attributes.normal))?;
        if uvs {
            out.write_all(bytemuck::bytes_of(&[attributes.uvs[0].x, 1.0 - attributes.uvs[0].y]))?;
        }
        if colors {
            out.write_all(&(attributes.color * 255.0).round().as_u8vec4().to_array())?;
        }
    }
    mesh.triangles
        .iter()
        .try_for_each(|triangle| out.write_all(&[3]).and_then(|()| out.write_all(bytemuck::bytes_of(triangle))))
}
