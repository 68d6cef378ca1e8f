//! A world that follows a mods folder.

use std::time::{Duration, Instant};

use clastic::glam::{Vec3, dvec3};
use clastic::mods::{AssetId, Library, Show};
use clastic::*;
use clastic_testkit::shapes;
use tempfile::TempDir;

use crate::rig::*;

struct Modded {
    content: Content,
    rig: Rig,
    folder: TempDir,
}

impl Modded {
    fn new() -> Self {
        let (rig, folder) = (Rig::new(), tempfile::tempdir().unwrap());
        std::fs::create_dir(folder.path().join("m")).unwrap();
        Self {
            content: Content::watch(&rig.runner.engine, Library::new(folder.path()), Show::World).unwrap(),
            rig,
            folder,
        }
    }

    fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        std::fs::write(self.folder.path().join("m").join(name), bytes).unwrap();
    }

    fn count<T: hecs::Component>(&self) -> usize {
        self.rig.world.query::<&T>().iter().count()
    }

    /// Updates until all is settled and `done`.
    #[track_caller]
    fn until(&mut self, mut done: impl FnMut(&mut Self) -> bool) {
        let start = Instant::now();
        while !(done(self) && self.content.is_settled()) {
            assert!(start.elapsed() < Duration::from_secs(60), "{:?}", self.content.snapshot().problems);
            self.content.update(&mut self.rig.world);
            std::thread::sleep(Duration::from_millis(1));
        }
    }
}

fn panel(side: f32) -> Vec<u8> {
    shapes::to_ply(&square(side, 4, Vec3::ONE).meshes[0])
}

#[test]
fn the_picture_follows_the_files_and_so_do_the_hosts_own_entities() {
    let (mut game, id) = (Modded::new(), AssetId::parse("m:panel").unwrap());
    game.rig.head_on(8.0, 64);
    game.write("scene.toml", "[[place]]\nasset = 'panel'\nat = [-2, 0, 0]\ntint = [0, 1, 0]");
    game.write("panel.ply", panel(1.0));
    game.until(|game| game.count::<AssetId>() == 1 && game.content.snapshot().batches[0].copies[0].tint.x == 0.0);
    let own = game.rig.spawn(&game.content.model(&id).unwrap().clone(), at(2.0, 0.0, 0.0));
    let picture = game.rig.frame();
    assert!(covered(&picture) == 2 * 8 * 8 && light_at(&picture, 16, 32).y > 3.0 * light_at(&picture, 16, 32).x);

    game.write("panel.ply", panel(2.0));
    game.until(|game| game.content.model(&id).unwrap().bounds()[1].x > 0.9);
    assert_eq!(covered(&game.rig.frame()), 2 * 16 * 16);

    std::fs::remove_dir_all(game.folder.path().join("m")).unwrap();
    game.until(|game| game.count::<Mesh>() == 1);
    assert!(covered(&game.rig.frame()) == 16 * 16 && game.rig.world.contains(own));
}

#[test]
fn a_scenes_lights_and_sun_come_and_go() {
    let mut game = Modded::new();
    let own = *game.rig.sun();
    game.write(
        "scene.toml",
        "[sun]\nbrightness = 0.5\nsky = 0.25\n[[light]]\nat = [1, 2, 3]\nlook_at = [9, 2, 3]\nshadow = true",
    );
    game.until(|game| game.count::<Light>() == 1);
    assert_eq!(*game.rig.sun(), Sun { color: own.color / 2.0, sky: 0.25, ..own });
    let (light, place) = game.rig.world.query_mut::<(&Light, &Transform)>().into_iter().next().unwrap();
    assert!(light.cone.is_some() && light.casts_shadow && place.translation == dvec3(1.0, 2.0, 3.0));
    assert!((place.rotation * Vec3::NEG_Z).abs_diff_eq(Vec3::X, 1e-6));

    game.write("scene.toml", "");
    game.until(|game| game.count::<Light>() == 0);
    assert_eq!((*game.rig.sun(), game.count::<Sun>()), (own, 1));
}

#[test]
fn a_broken_model_has_a_red_stand_in_and_a_large_scene_arrives_over_several_updates() {
    let mut game = Modded::new();
    game.write("panel.ply", "ply");
    game.until(|game| game.count::<Mesh>() == 1 && game.content.snapshot().stand_ins[0].failed);
    let middle = game.content.snapshot().stand_ins[0].position;
    game.rig.look(middle + dvec3(0.0, 0.0, 2.0), middle);
    let [red, green, ..] = game.rig.frame().pixels[211 * 66 + 105];
    assert!(red > 150 && green < red / 2, "{red} {green}");

    game.write("scene.toml", "[[place]]\nasset = 'panel'\ngrid = { count = [200, 200], spacing = 1 }");
    game.write("panel.ply", panel(1.0));
    let mut before = 0;
    game.until(|game| {
        let now = game.count::<AssetId>();
        assert!(now.abs_diff(std::mem::replace(&mut before, now)) <= 5000);
        now == 40_000
    });
    assert_eq!(game.count::<Mesh>(), 40_000);
}
