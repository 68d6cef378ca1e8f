//! What profiling costs a frame, off and on. Blocks of frames alternate, so that clocks and heat affect both alike.

use std::hint::black_box;
use std::time::Instant;

use anyhow::Result;
use clastic::glam::dvec3;
use clastic::hecs::{Entity, World};
use clastic::{Mesh, Runner, Source, Transform, puffin};
use clastic_profiling::{Capture, Server, next_frame};
use clastic_testkit::{median, percentile, shapes};

use crate::setup::{Setup, runner};
use crate::table::{figures, heading};

/// After scopes are switched, each frame in flight records its commands anew.
const UNTIMED_FRAMES: u32 = 4;

struct Bench {
    runner: Runner,
    world: World,
    camera: Entity,
    rounds: u32,
    frames: u32,
}

impl Bench {
    /// Milliseconds a frame, by the wall clock and on the frame's thread apart from waiting, over one swing of the camera.
    fn block(&mut self, scopes_on: bool) -> Result<[f64; 2]> {
        puffin::set_scopes_on(scopes_on);
        let (mut start, mut busy) = (Instant::now(), 0.0);
        for frame in 0..UNTIMED_FRAMES + self.frames {
            if frame == UNTIMED_FRAMES {
                (start, busy) = (Instant::now(), 0.0);
            }
            let swing = (f64::from(frame) / f64::from(self.frames) * std::f64::consts::TAU).sin();
            *self.world.query_one_mut::<&mut Transform>(self.camera)? =
                Transform::looking_at(dvec3(0.3 * swing, 3.0, 4.0), dvec3(0.0, 0.0, -8.0));
            let (times, ending) = (self.runner.frame(&mut self.world)?, Instant::now());
            next_frame();
            busy += (times.systems + times.record + times.submit + ending.elapsed()).as_secs_f64();
        }
        Ok([start.elapsed().as_secs_f64(), busy].map(|seconds| seconds * 1e3 / f64::from(self.frames)))
    }

    /// Prints how blocks with `scopes_on` differ from their neighbours without. Returns a frame's milliseconds without.
    fn compare(&mut self, name: &str, scopes_on: bool) -> Result<f64> {
        let mut pairs = Vec::new();
        for round in 0..self.rounds {
            let mut pair = [[0.0; 2]; 2];
            for side in if round % 2 == 0 { [0, 1] } else { [1, 0] } {
                pair[side] = self.block(scopes_on && side == 1)?;
            }
            pairs.push(pair);
        }
        let frame_ms = median(pairs.iter().map(|[off, _]| off[0]));
        let [low, middle, high] = [0.25, 0.5, 0.75]
            .map(|share| percentile(pairs.iter().map(|[off, on]| (on[0] / off[0] - 1.0) * 100.0), share));
        let thread_us = median(pairs.iter().map(|[off, on]| (on[1] - off[1]) * 1e3));
        figures(name, [frame_ms, middle, low, high, thread_us]);
        Ok(frame_ms)
    }
}

/// The nanoseconds of a scope while scopes are off, with those of the loop round it.
fn idle_scope_ns() -> f64 {
    const COUNT: u32 = 10_000_000;
    puffin::set_scopes_on(false);
    let start = Instant::now();
    for index in 0..COUNT {
        puffin::profile_scope!("idle");
        black_box(index);
    }
    start.elapsed().as_secs_f64() * 1e9 / f64::from(COUNT)
}

pub fn run(setup: &Setup) -> Result<()> {
    let (runner, (mut world, camera), grid) = (runner(None)?, setup.world(Transform::default()), setup.side(40));
    let rock = runner.engine.load(Source::generated("rock", || shapes::rock(128, 1).into())).wait()?;
    for (x, z) in (0..grid).flat_map(|x| (0..grid).map(move |z| (f64::from(x), f64::from(z)))) {
        world.spawn((Mesh::new(&rock), Transform::at(dvec3(x - f64::from(grid / 2), 0.0, -z) * 2.5)));
    }
    heading(["Profiling", "Frame, ms", "Added, %", "Lower quartile", "Upper quartile", "On the frame's thread, µs"]);
    let mut bench = Bench { runner, world, camera, rounds: setup.frames(30), frames: setup.frames(100) };
    bench.block(false)?;
    bench.runner.settle(&mut bench.world)?;
    let frame_ms = bench.compare("Noise: off against off", false)?;

    let capture = Capture::start();
    bench.compare("On, with a capture", true)?;
    drop(capture);

    let server = Server::start(0)?;
    let viewer = puffin_http::Client::new(server.address().to_string());
    while viewer.frame_view().is_empty() {
        bench.block(true)?;
    }
    bench.compare("On, with a server and a viewer", true)?;
    let scopes = median(viewer.frame_view().recent_frames().map(|frame| frame.meta().num_scopes as f64));
    drop(viewer);
    drop(server);

    // No build lacks the scopes, and their cost is far below the noise, so it is counted instead.
    let scope_ns = idle_scope_ns();
    let percent = scopes * scope_ns / (frame_ms * 1e6) * 100.0;
    figures("Off, computed", [frame_ms, percent, f64::NAN, f64::NAN, scopes * scope_ns / 1e3]);
    Ok(())
}
