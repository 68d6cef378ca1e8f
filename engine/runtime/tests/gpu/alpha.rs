//! Masked and blended surfaces.

use clastic::geometry::{AlphaMode, Material};
use clastic::glam::{DVec3, Quat, UVec2, Vec2, Vec3, Vec4, dvec3, vec2, vec3};
use clastic::import::ModelData;
use clastic::{DebugView, Mesh, Placement, Raster, Sun};
use clastic_testkit::painted::{card, image, map, on_leaf, tree};

use crate::rig::*;

fn pane(color: Vec3, alpha: f32) -> ModelData {
    let (base_color, alpha) = (color.extend(alpha), if alpha < 1.0 { AlphaMode::Blend } else { AlphaMode::Opaque });
    card(3.0, Material { base_color, alpha, unlit: true, double_sided: true, ..Material::default() }, Vec::new())
}

fn leaf(side: f32) -> ModelData {
    let material = Material { base_color_texture: map(0), alpha: AlphaMode::Mask(0.5), ..Material::default() };
    card(side, material, vec![image(128, |uv| [255, 255, 255, if on_leaf(uv) { 255 } else { 0 }])])
}

/// Whether the leaf is at `uv`, if all within `slack` agree.
fn surely_on_leaf(uv: Vec2, slack: f32) -> Option<bool> {
    let inside = |uv: Vec2| uv.cmpgt(Vec2::ZERO).all() && uv.cmplt(Vec2::ONE).all() && on_leaf(uv);
    (0..8).all(|step| inside(uv + Vec2::from_angle(step as f32 * 0.785) * slack) == inside(uv)).then(|| inside(uv))
}

fn every_way() -> [(Rig, &'static [Raster]); 2] {
    [(Rig::new(), &RASTERS), (Rig::old_device(), &[Raster::Compute, Raster::Vertex])]
}

#[test]
fn a_mask_cuts_where_a_ray_meets_no_alpha_even_across_the_near_plane() {
    for (mut rig, rasters) in every_way() {
        rig.show(leaf(4.0), level(0.0));
        rig.show(square(40.0, 2, Vec3::ONE), level(-1.0));
        for (&raster, eye) in
            rasters.iter().flat_map(|raster| [(raster, dvec3(1.0, 3.0, 2.5)), (raster, dvec3(0.3, 0.7, 1.0))])
        {
            rig.look(eye, DVec3::ZERO);
            rig.camera().raster = raster;
            let (capture, near, mut judged) = (rig.settled(), rig.camera().near, [0, 0]);
            for (ray, depth) in rig.rays().into_iter().zip(capture.depth).filter(|(ray, _)| ray.y < -0.35) {
                let (distance, hit) = (-eye.y / ray.y, (eye - ray * eye.y / ray.y).as_vec3());
                let Some(on) = surely_on_leaf(vec2(hit.x, hit.z) / 4.0 + 0.5, 0.02) else { continue };
                assert_eq!((f64::from(near / depth) / distance - 1.0).abs() < 0.01, on, "{raster:?} at {hit}");
                judged[usize::from(on)] += 1;
            }
            assert!(judged[0] > 800 && judged[1] > 800, "{judged:?}");
        }
    }
}

#[test]
fn masks_and_glass_cast_the_shadows_of_what_they_stop() {
    let mut rig = Rig::new();
    rig.head_on(4.0, 128);
    *rig.sun() = Sun { shadow_distance: 5.0, cascades: 1, shadow_size: 1024, ..*rig.sun() };
    rig.show(square(8.0, 2, Vec3::ONE), Placement::default());
    let open = light_at(&rig.frame(), 64, 64).x;
    for raster in RASTERS {
        rig.camera().raster = raster;
        // The casters are behind the camera.
        let caster = rig.show(leaf(4.0), at(0.0, 0.0, 6.0));
        let capture = rig.settled();
        for (x, y) in (0..128).flat_map(|y| (0..128).map(move |x| (x, y))) {
            let Some(on) = surely_on_leaf((UVec2::new(x, y).as_vec2() + 0.5) / 128.0, 0.015) else { continue };
            assert_near(light_at(&capture, x, y) / open, Vec3::splat(f32::from(!on)), 0.01);
        }
        rig.world.despawn(caster).unwrap();

        let caster = rig.show(pane(Vec3::ONE, 0.75), at(0.0, 0.0, 6.0));
        let capture = rig.settled();
        (30..98).for_each(|x| assert_near(light_at(&capture, x, x) / open, Vec3::splat(0.25), 0.01));
        rig.world.despawn(caster).unwrap();
    }
}

#[test]
fn a_tree_of_cut_out_leaves_is_the_same_in_every_rasteriser_and_keeps_its_cover_from_afar() {
    let mut rig = Rig::new();
    rig.show(tree(3000, 0.16, 5), Placement::default());
    (rig.camera().view, rig.camera().size) = (DebugView::Mask, UVec2::splat(160));
    rig.look(dvec3(0.0, 3.0, 4.0), DVec3::Y * 3.0);
    let near = RASTERS.map(|raster| {
        rig.camera().raster = raster;
        rig.settled()
    });
    near.iter().for_each(|capture| assert!(coverage_difference(capture, &near[0]) * 500 <= covered(capture)));

    // In square metres at the tree's distance, over several jitters.
    let mut cover = |distance: f64, pixel_error: f32| {
        rig.look(dvec3(0.0, 3.0, distance), DVec3::Y * 3.0);
        let pixels: usize = (0..12)
            .map(|step| {
                (rig.camera().pixel_error, rig.camera().jitter) =
                    (pixel_error, (vec2(0.755, 0.57) * step as f32).fract() - 0.5);
                covered(&rig.settled())
            })
            .sum();
        (pixels as f64 * distance * distance, rig.stats().triangles)
    };
    let (source, all) = cover(8.0, 0.0);
    for distance in [8.0, 20.0, 50.0, 120.0] {
        let (area, triangles) = cover(distance, 1.0);
        assert!((area / source - 1.0).abs() < 0.2, "{} of its cover at {distance} m", area / source);
        assert!(distance < 100.0 || 2 * triangles < all, "{triangles} of {all}");
    }
}

#[test]
fn blended_panes_that_cross_are_sorted_at_each_pixel_and_hidden_by_what_is_opaque() {
    for (mut rig, rasters) in every_way() {
        rig.head_on(4.0, 64);
        let turned = |angle: f32| Placement { rotation: Quat::from_rotation_y(angle), ..Placement::default() };
        rig.show(pane(Vec3::X, 0.5), turned(0.5));
        rig.show(pane(Vec3::Y, 0.25), turned(-0.5));
        rig.show(pane(Vec3::Z, 1.0), at(0.0, 0.0, -2.0));
        let shutter = rig.show(pane(Vec3::ONE, 1.0), at(0.0, -2.0, 2.0));
        for &raster in rasters {
            (rig.camera().raster, rig.get::<Mesh>(shutter).tint.w) = (raster, 1.0);
            let capture = rig.frame();
            // Red is in front on the left.
            assert_near(light_at(&capture, 20, 20), vec3(0.5, 0.125, 0.375), 0.002);
            assert_near(light_at(&capture, 44, 20), vec3(0.375, 0.25, 0.375), 0.002);
            assert_near(light_at(&capture, 20, 44), Vec3::ONE, 0.002);
            rig.get::<Mesh>(shutter).tint.w = 0.5;
            assert_near(light_at(&rig.frame(), 20, 44), vec3(0.75, 0.5625, 0.6875), 0.002);
        }
    }
}

#[test]
fn clear_coloured_glass_filters_the_light_from_behind() {
    let mut rig = Rig::new();
    rig.head_on(4.0, 32);
    rig.sun().color = Vec3::ZERO;
    let glass = Material {
        base_color: Vec4::new(1.0, 0.5, 0.0, 1.0),
        transmission: 1.0,
        roughness: 0.0,
        ..Material::default()
    };
    rig.show(card(3.0, glass, Vec::new()), Placement::default());
    rig.show(pane(Vec3::ONE, 1.0), at(0.0, 0.0, -2.0));
    assert_near(light_at(&rig.frame(), 16, 16), vec3(0.96, 0.48, 0.0), 0.02);
}

#[test]
fn a_full_list_of_layers_is_reported_and_grows() {
    let mut rig = Rig::new();
    rig.head_on(2.0, 32);
    let model = rig.upload(&bake(pane(Vec3::ONE, 0.1)));
    (0..20).for_each(|index| _ = rig.spawn(&model, at(0.0, 0.0, -0.1 * f64::from(index))));
    rig.frame();
    assert_eq!(rig.stats().dropped_layers, 16 * 32 * 32);
    rig.settled()
        .radiance
        .into_iter()
        .for_each(|light| assert_near(light.truncate(), Vec3::splat(1.0 - 0.9f32.powi(20)), 0.002));
    assert_eq!(rig.stats().dropped_layers, 0);
}
