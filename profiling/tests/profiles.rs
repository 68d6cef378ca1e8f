//! What a viewer gets, from a server or from a file. puffin is global, so the tests take turns.

use std::collections::BTreeSet;
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::time::{Duration, Instant};

use clastic::glam::{UVec2, dvec3};
use clastic::hecs::World;
use clastic::import::ModelData;
use clastic::puffin::{self, FrameView, Reader, Stream};
use clastic::*;
use clastic_profiling::{Capture, Server, ServerError, next_frame};
use clastic_testkit::painted::{image, map};
use clastic_testkit::shapes;
use parking_lot::Mutex;

static TURN: Mutex<()> = Mutex::new(());

#[derive(Debug)]
struct Scope {
    thread: String,
    name: String,
    data: String,
    start_ns: i64,
    end_ns: i64,
    children: Vec<Scope>,
}

impl Scope {
    fn contains(&self, name: &str) -> bool {
        self.name.contains(name) || self.children.iter().any(|child| child.contains(name))
    }
}

/// The outermost scopes of every thread in every frame. It fails if any scope lacks a name.
fn scopes(view: &FrameView) -> Vec<Scope> {
    fn read(view: &FrameView, thread: &str, stream: &Stream, offset: u64) -> Vec<Scope> {
        let scope = |scope: puffin::Scope| Scope {
            thread: thread.into(),
            name: view.scope_collection().fetch_by_id(&scope.id).expect("a scope has no name").name().to_string(),
            data: scope.record.data.into(),
            start_ns: scope.record.start_ns,
            end_ns: scope.record.stop_ns(),
            children: read(view, thread, stream, scope.child_begin_position),
        };
        Reader::with_offset(stream, offset).unwrap().map(Result::unwrap).map(scope).collect()
    }
    let mut all = Vec::new();
    for frame in view.all_uniq() {
        for (thread, info) in &frame.unpacked().unwrap().thread_streams {
            all.extend(read(view, &thread.name, &info.stream, 0));
        }
    }
    all
}

fn read_back(capture: Capture) -> FrameView {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("test.puffin");
    capture.save(&path).unwrap();
    FrameView::read(&mut &std::fs::read(path).unwrap()[..]).unwrap()
}

/// Ends frames until `done`. The limit only keeps a broken server from hanging the tests.
fn send_frames_until(mut done: impl FnMut() -> bool) {
    let start = Instant::now();
    while !done() {
        assert!(start.elapsed() < Duration::from_secs(120), "the viewer never got there");
        {
            puffin::profile_scope!("idle");
            std::thread::sleep(Duration::from_millis(10));
        }
        next_frame();
    }
}

fn validated(calibrated_timestamps: bool) -> DeviceOptions {
    DeviceOptions { calibrated_timestamps, validation: Validation::Standard, ..DeviceOptions::default() }
}

fn empty_world() -> World {
    let mut world = World::new();
    let camera = Camera { size: UVec2::new(64, 48), raster: Raster::Compute, pixel_error: 0.0, ..Camera::default() };
    world.spawn((camera, Transform::at(dvec3(0.0, 0.0, 3.0))));
    world.spawn((Sun { shadow_size: 256, ..Sun::default() },));
    world
}

/// With pages and mip levels that have to be streamed.
fn rock(name: &str) -> Source {
    let mut source = Source::generated(name, || {
        let mut data = ModelData::from(shapes::rock(24, 1));
        data.materials[0].base_color_texture = map(0);
        data.images.push(image(128, |uv| [(uv.x * 255.0) as u8; 4]));
        data
    });
    (source.settings.group_size, source.settings.page_bytes) = (4, 4 << 10);
    source
}

#[test]
fn a_viewer_sees_systems_jobs_with_their_assets_and_every_gpu_pass() {
    let _turn = TURN.lock();
    let server = Server::start(0).unwrap();
    assert_eq!(server.address().ip(), Ipv4Addr::LOCALHOST);
    // The viewer comes late, and must still learn this frame's names.
    let (options, mut world) = (validated(true), empty_world());
    let mut runner = Runner::headless(&options, Config::default()).unwrap();
    runner.frame(&mut world).unwrap();
    next_frame();
    let viewer = puffin_http::Client::new(server.address().to_string());
    send_frames_until(|| server.viewers() == 1);

    let model = runner.engine.load(rock("boulder")).wait().unwrap();
    world.spawn((Mesh::new(&model), Transform::default()));
    runner.settle(&mut world).unwrap();
    let report = runner.engine.report().unwrap();
    let (frame, passes) = (report.frame, report.passes.clone());
    {
        puffin::profile_scope!("the end");
    }
    send_frames_until(|| viewer.frame_view().scope_collection().fetch_by_name("the end").is_some());
    let seen = scopes(&viewer.frame_view());
    drop(viewer);

    let this_thread = std::thread::current().name().unwrap().to_owned();
    for system in ["InstanceSystem::update", "update_cameras", "Renderer::record"] {
        assert!(seen.iter().any(|scope| scope.thread == this_thread && scope.contains(system)), "{system}");
    }
    let jobs = |thread: &str| -> BTreeSet<&str> {
        let on_thread = seen.iter().filter(|scope| scope.name == "job" && scope.thread.starts_with(thread));
        on_thread.map(|scope| scope.data.as_str()).collect()
    };
    assert_eq!(jobs("clastic worker "), ["boulder"].into());
    assert_eq!(jobs("clastic stream "), ["boulder: pages", "boulder: texture 0"].into());

    let lane = seen.iter().find(|scope| scope.thread == "GPU" && scope.data == frame.0.to_string()).unwrap();
    assert!(["upload", "early cut", "late raster", "shadow raster", "shade"].iter().all(|pass| lane.contains(pass)));
    assert_eq!(lane.children.len(), passes.len());
    for (scope, (name, ms)) in lane.children.iter().zip(passes) {
        assert_eq!(scope.name, name);
        assert!(((scope.end_ns - scope.start_ns) as f64 - ms * 1e6).abs() < 3.0, "{scope:?} took {ms} ms");
    }
    assert_eq!(options.log.take(), [""; 0]);
}

#[test]
fn gpu_frames_lie_between_their_recording_and_their_end_on_the_cpus_clock() {
    let _turn = TURN.lock();
    for calibrated in [true, false] {
        let (options, mut world) = (validated(calibrated), empty_world());
        let device = Device::new(&options).unwrap();
        let mut engine = Engine::new(&device, Config::default()).unwrap();
        let mut queue = gpu::Queue::new(&device).unwrap();
        let is_calibrated = gpu::HostClock::new(&device, puffin::now_ns).is_calibrated();
        // Lavapipe has the extension.
        assert!(is_calibrated == calibrated || calibrated && !device.capabilities().software);

        let (capture, mut bounds) = (Capture::start(), Vec::new());
        for _ in 0..3 {
            let mut earliest_ns = 0;
            engine.update(&mut world).unwrap();
            let record = |commands: &mut Commands| {
                earliest_ns = puffin::now_ns();
                engine.record(commands)?;
                if is_calibrated {
                    // Only the device's own clock can tell that the frame was submitted late.
                    std::thread::sleep(Duration::from_millis(20));
                    earliest_ns = puffin::now_ns();
                    std::thread::sleep(Duration::from_millis(20));
                }
                Ok::<_, RenderError>(None)
            };
            queue.submit(None, record).unwrap();
            queue.wait_for_all().unwrap();
            engine.report().unwrap();
            bounds.push(earliest_ns..puffin::now_ns());
            next_frame();
        }
        let lane: Vec<_> = scopes(&read_back(capture)).into_iter().filter(|scope| scope.thread == "GPU").collect();
        assert_eq!(lane.len(), bounds.len());
        for (frame, bounds) in lane.iter().zip(bounds) {
            assert!(bounds.contains(&frame.start_ns) && bounds.contains(&frame.end_ns), "{frame:?} in {bounds:?}");
        }
        assert_eq!(options.log.take(), [""; 0]);
    }
}

#[test]
fn passes_are_timed_only_while_something_listens() {
    let _turn = TURN.lock();
    let (mut runner, mut world) = (Runner::headless(&validated(true), Config::default()).unwrap(), empty_world());
    let mut times_passes = || {
        runner.settle(&mut world).unwrap();
        !runner.engine.report().unwrap().passes.is_empty()
    };
    assert!(!times_passes());
    let (server, capture) = (Server::start(0).unwrap(), Capture::start());
    assert!(times_passes());
    drop(server);
    assert!(times_passes());
    read_back(capture);
    assert!(!times_passes() && !puffin::are_scopes_on());
}

#[test]
fn a_long_capture_keeps_its_names_its_latest_frames_and_its_slowest() {
    let _turn = TURN.lock();
    let tick = |number: i64| {
        // A made-up clock, by which frame 500 takes an hour and the others a nanosecond.
        let mut profiler = puffin::GlobalProfiler::lock();
        let id = profiler.register_user_scopes(&[puffin::ScopeDetails::from_scope_name("tick")])[0];
        let mut stream = Stream::default();
        let (scope, _) = stream.begin_scope(|| number, id, &number.to_string());
        stream.end_scope(scope, number + if number == 500 { 3_600_000_000_000 } else { 1 });
        let thread = puffin::ThreadInfo { start_time_ns: None, name: "made up".into() };
        profiler.report_user_scopes(thread, &puffin::StreamInfo::parse(stream).unwrap().as_stream_into_ref());
        profiler.new_frame();
    };
    // Its name is sent before the capture starts.
    tick(0);
    let capture = Capture::start();
    next_frame();
    (1..10_000).for_each(tick);
    let view = read_back(capture);
    assert_eq!(view.all_uniq().count(), 4000 + 256);
    let ticks = scopes(&view).into_iter().filter(|scope| scope.name == "tick");
    let kept: BTreeSet<i64> = ticks.map(|scope| scope.start_ns).collect();
    assert!(kept.contains(&500) && !kept.contains(&1) && (6100..10_000).all(|number| kept.contains(&number)));
}

#[test]
fn a_capture_of_large_frames_is_bounded_in_bytes() {
    let _turn = TURN.lock();
    let (capture, data) = (Capture::start(), "x".repeat(127));
    // 120 MiB in all.
    for _ in 0..100 {
        {
            puffin::profile_scope!("outer");
            for _ in 0..8000 {
                puffin::profile_scope!("inner", &data);
            }
        }
        next_frame();
    }
    let bytes: usize = read_back(capture).all_uniq().map(|frame| frame.meta().num_bytes).sum();
    assert!((60 << 20..=64 << 20).contains(&bytes), "{bytes}");
}

#[test]
fn a_job_with_a_long_path_keeps_its_file_name() {
    let _turn = TURN.lock();
    let (capture, pool) = (Capture::start(), jobs::Pool::new(1).unwrap());
    pool.spawn(format!("{}boulder.glb", "földer/".repeat(30)), Default::default(), |_| ()).wait().unwrap();
    assert!(scopes(&read_back(capture)).iter().any(|scope| scope.data.ends_with("földer/boulder.glb")));
}

#[test]
fn a_port_that_is_taken_is_named_and_leaves_profiling_off() {
    let _turn = TURN.lock();
    let taken = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
    let address = taken.local_addr().unwrap();
    assert!(matches!(Server::start(address.port()), Err(ServerError::PortTaken(named)) if named == address));
    assert!(!puffin::are_scopes_on());
}

#[test]
fn a_viewer_that_has_stopped_reading_does_not_keep_the_program_from_ending() {
    let _turn = TURN.lock();
    let server = Server::start(0).unwrap();
    let _suspended = TcpStream::connect(server.address()).unwrap();
    send_frames_until(|| server.viewers() == 1);
    // More than a socket holds, even compressed.
    let mut random = clastic_testkit::Random(1);
    for _ in 0..200_000 {
        let noise: String = (0..127).map(|_| char::from((random.fraction() * 127.0) as u8)).collect();
        puffin::profile_scope!("noise", noise);
    }
    drop(server);
    assert!(!puffin::are_scopes_on());
}
