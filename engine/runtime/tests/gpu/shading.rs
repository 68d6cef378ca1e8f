//! Light, shadows, materials and debug views, against analytic values and ray casts.

use std::collections::BTreeSet;

use clastic::geometry::{Material, Texture, TextureRef, linear_from_srgb};
use clastic::glam::{DVec3, Quat, UVec2, Vec3, Vec4, dvec3, vec3};
use clastic::import::ModelData;
use clastic::{DebugView, Mesh, Placement, Sun};
use clastic_testkit::{Soup, shapes};

use crate::rig::*;

#[test]
fn shadows_agree_with_a_ray_cast_of_the_source_and_obey_the_flag() {
    let mut rig = Rig::new();
    let floor = square(40.0, 4, Vec3::splat(0.5));
    // The second rock is out of view, and its shadow is not.
    let placements = [
        at(0.0, 1.2, 0.0),
        at(-6.0, 7.0, 2.0),
        Placement { rotation: Quat::from_rotation_x(-std::f32::consts::FRAC_PI_2), ..at(0.0, 0.0, 0.0) },
    ];
    let rocks = [0, 1].map(|index| rig.spawn(&rig.upload(&ROCK), placements[index]));
    rig.spawn(&rig.upload(&bake(floor.clone())), placements[2]);
    let source =
        Soup::placed([&*ROCK_SOURCE, &*ROCK_SOURCE, &floor.meshes[0]].into_iter().zip(placements.map(|p| p.affine())));
    let to_sun = dvec3(-0.6, 1.0, 0.25).normalize();
    *rig.sun() = Sun { direction: to_sun.as_vec3(), sky: 0.0, shadow_size: 1024, ..*rig.sun() };
    rig.look(dvec3(1.0, 3.5, 4.5), dvec3(-0.5, 0.3, 0.0));

    // Only where the sun's answer holds over a small cone and a small patch, which leaves out edges and terminators.
    let eye = rig.eye();
    let expect = |ray: DVec3| {
        let lit = |shift: DVec3| {
            let point = eye + (ray + shift * 0.006) * source.cast(eye, ray + shift * 0.006)? * 0.9995;
            Some(source.cast(point, to_sun + shift * 0.04).is_none())
        };
        let answer = lit(DVec3::ZERO)?;
        DVec3::AXES.iter().flat_map(|&axis| [axis, -axis]).all(|shift| lit(shift) == Some(answer)).then_some(answer)
    };
    let expected: Vec<Option<bool>> = rig.rays().into_iter().map(expect).collect();
    let agreement = |rig: &mut Rig, lit: bool| {
        let radiance = rig.frame().radiance;
        let judged: Vec<bool> = radiance
            .iter()
            .zip(&expected)
            .filter(|(_, expected)| **expected == Some(lit))
            .map(|(pixel, _)| (pixel.x > 0.0025) == lit)
            .collect();
        assert!(judged.len() > 600);
        judged.iter().filter(|&&agrees| agrees).count() as f64 / judged.len() as f64
    };
    for raster in RASTERS {
        rig.camera().raster = raster;
        let shares = [agreement(&mut rig, true), agreement(&mut rig, false)];
        assert!(shares[0] > 0.99 && shares[1] > 0.99, "{raster:?}: {shares:?}");
    }
    rocks.into_iter().for_each(|rock| rig.get::<Mesh>(rock).casts_shadow = false);
    assert!(agreement(&mut rig, false) < 0.4);
}

#[test]
fn each_material_and_texel_shows_its_own_colour() {
    // The left half has a texture of four colours, and the right half a plain material.
    let half = |side: f32| shapes::sheet(6, 6, move |uv| vec3(uv.x * 2.0 + side - 1.0, 2.0 - uv.y * 4.0, 0.0));
    let mut data = ModelData::from(shapes::join([half(-1.0), half(1.0)], |part| part));
    data.meshes[0].triangles.iter_mut().for_each(|triangle| triangle.reverse());
    data.images.push(Default::default());
    let matte = Material { roughness: 1.0, ..Material::default() };
    data.materials = vec![
        Material { base_color: Vec4::ONE, base_color_texture: Some(TextureRef::default()), ..matte },
        Material { base_color: Vec4::new(0.1, 0.3, 0.5, 1.0), ..matte },
    ];
    let mut model = bake(data);
    let texels: [[u8; 4]; 5] = [[200, 0, 0, 255], [0, 200, 0, 255], [0, 0, 200, 255], [128, 128, 128, 255], [0; 4]];
    model.textures[0] = Texture::new([2, 2], texels.as_flattened());

    let mut rig = Rig::new();
    rig.spawn(&rig.upload(&model), Placement::default());
    *rig.sun() = Sun { direction: Vec3::Z, color: Vec3::ONE, sky: 0.0, ..*rig.sun() };
    *rig.camera() = clastic::Camera {
        size: UVec2::splat(102),
        lens: clastic::Lens::Orthographic { height: 4.0, far: 9.0 },
        ..*rig.camera()
    };
    let linear = |[r, g, b, _]: [u8; 4]| Vec3::from([r, g, b].map(|byte| linear_from_srgb(f32::from(byte) / 255.0)));
    let expected = [
        (12, 25, linear(texels[0])),
        (38, 25, linear(texels[1])),
        (12, 76, linear(texels[2])),
        (38, 76, linear(texels[3])),
        (76, 50, vec3(0.1, 0.3, 0.5)),
    ];
    for raster in RASTERS {
        rig.camera().raster = raster;
        let radiance = rig.frame().radiance;
        for (x, y, base) in expected {
            // Head on, a rough dielectric gives 96% of its colour and 1% of the light's.
            let found = radiance[y * 102 + x].truncate();
            assert!(found.abs_diff_eq(base * 0.96 + 0.01, 0.015), "{raster:?} at {x}, {y}: {found} for {base}");
        }
    }
}

#[test]
fn the_normals_of_a_stretched_and_mirrored_ball_are_those_of_an_ellipsoid() {
    let mut rig = Rig::new();
    let scale = vec3(-1.8, 0.7, 1.0);
    rig.spawn(
        &rig.upload(&bake(shapes::join(shapes::cube_faces(40, Vec3::normalize), |_| 0))),
        Placement { scale, ..Placement::default() },
    );
    (rig.camera().view, rig.camera().pixel_error) = (DebugView::Normals, 0.1);
    let (eye, near, rays) = (rig.eye(), rig.camera().near, rig.rays());
    for raster in RASTERS {
        rig.camera().raster = raster;
        let capture = rig.frame();
        assert!(covered(&capture) > 3000);
        for ((pixel, depth), ray) in
            capture.pixels.iter().zip(capture.depth).zip(&rays).filter(|((_, depth), _)| *depth > 0.0)
        {
            let expected = ((eye + ray * f64::from(near / depth)).as_vec3() / (scale * scale)).normalize();
            let found = vec3(pixel[0].into(), pixel[1].into(), pixel[2].into()) / 127.5 - 1.0;
            assert!(found.distance(expected) < 0.04, "{raster:?}: {found} for {expected}");
        }
    }
}

#[test]
fn debug_views_tell_levels_clusters_and_triangles_apart() {
    let mut rig = Rig::new();
    let mut sheet = shapes::sheet(32, 32, |uv| ((uv - 0.5) * 2.0).extend(0.0));
    sheet.uvs = Default::default();
    rig.spawn(&rig.upload(&bake(sheet)), Placement::default());
    rig.camera().lens = clastic::Lens::Orthographic { height: 2.0, far: 9.0 };
    for raster in RASTERS {
        let mut colours = |view, pixel_error| {
            *rig.camera() = clastic::Camera { raster, view, pixel_error, ..*rig.camera() };
            rig.frame().pixels.into_iter().filter(|&pixel| pixel != [0, 0, 0, 255]).collect::<BTreeSet<_>>()
        };
        let (leaves, roots) = (colours(DebugView::Lod, 0.0), colours(DebugView::Lod, 1e6));
        assert!(leaves.len() == 1 && roots.len() == 1 && leaves != roots, "{raster:?}");
        assert_eq!(colours(DebugView::Clusters, 0.0).len(), 2048 / 128, "{raster:?}");
        assert!(colours(DebugView::Triangles, 0.0).len() > 1900, "{raster:?}");
    }
}
