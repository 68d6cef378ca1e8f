//! An X server of the test's own, with the game's window on it, and a keyboard, a mouse and a window manager's hands.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use image::RgbImage;
use x11rb::connection::Connection;
use x11rb::protocol::xproto::*;
use x11rb::protocol::xtest::ConnectionExt as _;
use x11rb::rust_connection::RustConnection;
use x11rb::{CURRENT_TIME, NONE};

/// Only so that a failure ends. Nothing should come near it.
const PATIENCE: Duration = Duration::from_secs(180);

pub const HOME: char = '\u{ff50}';

/// Ends with the test, however that ends.
struct Process(Child);

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

pub struct Screen {
    game: Process,
    x: RustConnection,
    window: Window,
    _server: Process,
}

impl Screen {
    /// Starts Xvfb, runs `game` on it, and gives its window the focus.
    pub fn start(game: &mut Command) -> Self {
        let mut server = Command::new("Xvfb");
        server.args("-displayfd 1 -screen 0 1024x768x24 -nolisten tcp -terminate".split(' ')).stdout(Stdio::piped());
        // Only the game needs the libraries that came with lavapipe.
        let server = server.env_remove("LD_LIBRARY_PATH").stderr(Stdio::null()).spawn();
        let mut server = Process(server.expect("this test needs Xvfb, which `./dev test` installs"));
        let number = BufReader::new(server.0.stdout.as_mut().unwrap()).lines().next().expect("Xvfb failed to start");
        let display = format!(":{}", number.unwrap());
        let x = x11rb::connect(Some(&display)).unwrap().0;
        let game = Process(game.env("DISPLAY", display).spawn().unwrap());

        let mut screen = Self { game, x, window: NONE, _server: server };
        screen.window = screen.wait("a window", |Self { x, .. }| {
            let is_shown = |&window: &Window| {
                let attributes = x.get_window_attributes(window).unwrap().reply();
                attributes.is_ok_and(|attributes| attributes.map_state == MapState::VIEWABLE)
            };
            x.query_tree(x.setup().roots[0].root).unwrap().reply().unwrap().children.into_iter().find(is_shown)
        });
        screen.focus();
        screen
    }

    fn focus(&self) {
        self.x.set_input_focus(InputFocus::PARENT, self.window, CURRENT_TIME).unwrap().check().unwrap();
    }

    /// Polls until `found` gives something, while the game runs.
    pub fn wait<T>(&mut self, what: &str, mut found: impl FnMut(&Self) -> Option<T>) -> T {
        let start = Instant::now();
        loop {
            assert_eq!(self.game.0.try_wait().unwrap(), None, "the game ended before there was {what}");
            if let Some(value) = found(self) {
                return value;
            }
            if start.elapsed() > PATIENCE {
                let path = std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("{what}.png"));
                (self.window != NONE).then(|| self.picture().save(&path));
                panic!("there never was {what}; the last picture is in {}", path.display());
            }
            std::thread::sleep(Duration::from_millis(30));
        }
    }

    /// Waits until the window shows something, and returns that picture.
    pub fn see(&mut self, what: &str, shows: impl Fn(&RgbImage) -> bool) -> RgbImage {
        self.wait(what, |screen| Some(screen.picture()).filter(&shows))
    }

    fn picture(&self) -> RgbImage {
        let GetGeometryReply { width, height, .. } = self.x.get_geometry(self.window).unwrap().reply().unwrap();
        let image = self.x.get_image(ImageFormat::Z_PIXMAP, self.window, 0, 0, width, height, !0).unwrap().reply();
        let pixels = image.unwrap().data.chunks(4).flat_map(|bgr| [bgr[2], bgr[1], bgr[0]]).collect();
        RgbImage::from_raw(width.into(), height.into(), pixels).unwrap()
    }

    fn fake(&self, kind: u8, detail: u8, [x, y]: [i16; 2]) {
        self.x.xtest_fake_input(kind, detail, CURRENT_TIME, NONE, x, y, 0).unwrap().check().unwrap();
    }

    /// Presses or releases the key for a small letter, a digit, `\t`, `\x1b` or [`HOME`].
    pub fn hold(&self, key: char, down: bool) {
        let symbol = if key.is_control() { 0xff00 | u32::from(key) } else { u32::from(key) };
        let Setup { min_keycode, max_keycode, .. } = *self.x.setup();
        let map = self.x.get_keyboard_mapping(min_keycode, max_keycode - min_keycode + 1).unwrap().reply().unwrap();
        let index = map.keysyms.chunks(map.keysyms_per_keycode.into()).position(|symbols| symbols[0] == symbol);
        self.fake(if down { KEY_PRESS_EVENT } else { KEY_RELEASE_EVENT }, min_keycode + index.unwrap() as u8, [0; 2]);
    }

    pub fn tap(&self, key: char) {
        [true, false].into_iter().for_each(|down| self.hold(key, down));
    }

    /// Clicks at a pixel of the window.
    pub fn click(&self, [x, y]: [i16; 2]) {
        self.x.warp_pointer(NONE, self.window, 0, 0, 0, 0, x, y).unwrap().check().unwrap();
        [BUTTON_PRESS_EVENT, BUTTON_RELEASE_EVENT].into_iter().for_each(|kind| self.fake(kind, 1, [0; 2]));
    }

    pub fn move_mouse(&self, counts: [i16; 2]) {
        self.fake(MOTION_NOTIFY_EVENT, 1, counts);
    }

    pub fn resize(&self, width: u32, height: u32) {
        let change = ConfigureWindowAux::new().width(width).height(height);
        self.x.configure_window(self.window, &change).unwrap().check().unwrap();
    }

    fn atom(&self, name: &str) -> Atom {
        self.x.intern_atom(false, name.as_bytes()).unwrap().reply().unwrap().atom
    }

    /// Minimises or restores the window, as a window manager does.
    pub fn minimise(&self, hidden: bool) {
        use x11rb::wrapper::ConnectionExt;
        let (state, flags) = (self.atom("_NET_WM_STATE"), hidden.then(|| self.atom("_NET_WM_STATE_HIDDEN")));
        self.x.change_property32(PropMode::REPLACE, self.window, state, AtomEnum::ATOM, flags.as_slice()).unwrap();
        if hidden {
            self.x.unmap_window(self.window).unwrap().check().unwrap();
        } else {
            self.x.map_window(self.window).unwrap();
            self.focus();
        }
    }

    /// As the button in the window's frame does.
    pub fn close(&self) {
        let data = [self.atom("WM_DELETE_WINDOW"), CURRENT_TIME, 0, 0, 0];
        let event = ClientMessageEvent::new(32, self.window, self.atom("WM_PROTOCOLS"), data);
        self.x.send_event(false, self.window, EventMask::NO_EVENT, event).unwrap().check().unwrap();
    }

    pub fn wait_for_exit(mut self) -> ExitStatus {
        let start = Instant::now();
        while self.game.0.try_wait().unwrap().is_none() {
            assert!(start.elapsed() < PATIENCE, "the game never ended");
            std::thread::sleep(Duration::from_millis(30));
        }
        self.game.0.wait().unwrap()
    }
}
