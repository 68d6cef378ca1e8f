//! Normals and debug views, against analytic values.

use std::collections::BTreeSet;

use clastic::glam::{Vec3, vec3};
use clastic::{DebugView, Placement};
use clastic_testkit::shapes;

use crate::rig::*;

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
