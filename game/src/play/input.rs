//! The keys and the mouse: what they are bound to, and what the player has done since the last frame.

use std::collections::HashSet;
use std::sync::Arc;

use clastic::glam::Vec2;
use winit::event::{KeyEvent, MouseButton, MouseScrollDelta, WindowEvent};
use winit::keyboard::{KeyCode, PhysicalKey};
use winit::window::{CursorGrabMode, Window};

/// A press that moves the mouse by fewer counts than this is a click, and not a drag.
const CLICK_COUNTS: f32 = 6.0;
/// On a touchpad, as much as one notch of a wheel.
const PIXELS_PER_NOTCH: f32 = 45.0;

/// What happens once for each press.
#[derive(Clone, Copy, PartialEq)]
pub enum Action {
    /// Places what is held, or else throws a rock.
    Use,
    Throw,
    TakeOrPlace,
    Discard,
    ToggleFlight,
    GoHome,
    /// Indexes the views.
    View(usize),
    FinerCut,
    CoarserCut,
    ToggleFreeze,
    ToggleRecording,
    TogglePanel,
    ToggleFullscreen,
    /// Backs out of one thing: holding, the captured mouse, the panel, the game.
    Escape,
}

/// For the panel. Keys go by their place on a US keyboard.
pub const BINDINGS: [(&str, &str); 20] = [
    ("Click", "Capture the mouse, to look"),
    ("Drag, arrows", "Look without capturing it"),
    ("W A S D", "Move"),
    ("Shift", "Faster"),
    ("Space", "Jump, or fly up"),
    ("F", "Fly or walk"),
    ("Q, E", "Fly down, up"),
    ("Home", "Back to the start"),
    ("Left button", "Throw a rock, or place"),
    ("Right button, G", "Pick up, or place"),
    ("T", "Throw what you hold, or a rock"),
    ("R, X", "Turn, discard what you hold"),
    ("Wheel", "Resize it, or set flying speed"),
    ("1 to 8", "Debug views"),
    ("-, =", "Halve, double the pixel error"),
    ("C", "Freeze the cut"),
    ("P", "Record a camera path"),
    ("Tab", "This panel"),
    ("F11", "Full screen"),
    ("Escape", "Put back, free the mouse, quit"),
];

fn action(key: KeyCode) -> Option<Action> {
    use KeyCode::*;
    let digits = [Digit1, Digit2, Digit3, Digit4, Digit5, Digit6, Digit7, Digit8];
    Some(match key {
        KeyT => Action::Throw,
        KeyG => Action::TakeOrPlace,
        KeyX => Action::Discard,
        KeyF => Action::ToggleFlight,
        Home => Action::GoHome,
        Minus => Action::FinerCut,
        Equal => Action::CoarserCut,
        KeyC => Action::ToggleFreeze,
        KeyP => Action::ToggleRecording,
        Tab => Action::TogglePanel,
        F11 => Action::ToggleFullscreen,
        Escape => Action::Escape,
        _ => Action::View(digits.iter().position(|&digit| digit == key)?),
    })
}

/// One frame's input.
#[derive(Default, PartialEq)]
pub struct Controls {
    pub actions: Vec<Action>,
    /// To the right and backwards, each from −1 to 1.
    pub moving: Vec2,
    /// Upwards.
    pub rising: f32,
    pub jump: bool,
    pub fast: bool,
    /// Of what is held.
    pub spin: bool,
    /// To the right and down, each from −1 to 1.
    pub turning: Vec2,
    /// The same way, in the mouse's counts.
    pub look: Vec2,
    /// Notches away from the player.
    pub wheel: f32,
}

pub struct Input {
    window: Arc<Window>,
    held: HashSet<KeyCode>,
    /// Since the last frame. They count as held for it, so that a slow frame loses no tap.
    pressed: HashSet<KeyCode>,
    controls: Controls,
    /// `None` while the mouse is free.
    grab: Option<CursorGrabMode>,
    /// While a button is down and the mouse is free, the counts that it has moved.
    drag: Option<f32>,
}

impl Input {
    pub fn new(window: Arc<Window>) -> Self {
        let (held, pressed, controls) = Default::default();
        Self { window, held, pressed, controls, grab: None, drag: None }
    }

    pub fn is_captured(&self) -> bool {
        self.grab.is_some()
    }

    /// Hides the pointer and keeps it in the window, or lets it go. If the system refuses, dragging still looks.
    pub fn capture(&mut self, wanted: bool) {
        let modes = match wanted {
            true => &[CursorGrabMode::Locked, CursorGrabMode::Confined][..],
            false => &[CursorGrabMode::None],
        };
        self.grab = modes.iter().copied().find(|&mode| self.window.set_cursor_grab(mode).is_ok()).filter(|_| wanted);
        self.window.set_cursor_visible(!self.is_captured());
        self.drag = None;
    }

    pub fn mouse_moved(&mut self, (x, y): (f64, f64)) {
        // X11, which is the system that can only confine the pointer, sends each raw motion twice while it does.
        let is_doubled = cfg!(unix) && self.grab == Some(CursorGrabMode::Confined);
        let counts = Vec2::new(x as f32, y as f32) * if is_doubled { 0.5 } else { 1.0 };
        self.drag = self.drag.map(|moved| moved + counts.length());
        if self.is_captured() || self.drag.is_some() {
            self.controls.look += counts;
        }
    }

    /// An event that the overlay has `taken` can end something, but starts nothing.
    pub fn handle(&mut self, event: &WindowEvent, taken: bool) {
        match *event {
            WindowEvent::Focused(false) => {
                self.held.clear();
                self.capture(false);
            }
            WindowEvent::KeyboardInput {
                event: KeyEvent { physical_key: PhysicalKey::Code(key), state, .. },
                is_synthetic,
                ..
            } => {
                // Synthetic presses are of keys that were down when the focus came, such as the Tab of Alt+Tab.
                let is_for_us = !taken && !is_synthetic && !self.is_down([KeyCode::AltLeft, KeyCode::SuperLeft]);
                if !state.is_pressed() {
                    self.held.remove(&key);
                } else if is_for_us && self.held.insert(key) {
                    self.pressed.insert(key);
                    self.controls.actions.extend(action(key));
                }
            }
            WindowEvent::MouseInput { state, button, .. } => match (self.is_captured(), state.is_pressed(), button) {
                (true, true, MouseButton::Left) => self.controls.actions.push(Action::Use),
                (true, true, MouseButton::Right) => self.controls.actions.push(Action::TakeOrPlace),
                (true, ..) => {}
                (false, true, _) => self.drag = (!taken).then_some(0.0),
                (false, false, _) => {
                    if self.drag.take().is_some_and(|moved| moved < CLICK_COUNTS) {
                        self.capture(true);
                    }
                }
            },
            WindowEvent::MouseWheel { delta, .. } if !taken => {
                self.controls.wheel += match delta {
                    MouseScrollDelta::LineDelta(_, notches) => notches,
                    MouseScrollDelta::PixelDelta(pixels) => pixels.y as f32 / PIXELS_PER_NOTCH,
                }
            }
            _ => {}
        }
    }

    fn is_down<const N: usize>(&self, keys: [KeyCode; N]) -> bool {
        keys.iter().any(|key| self.held.contains(key) || self.pressed.contains(key))
    }

    /// What has happened since the last call.
    pub fn take(&mut self) -> Controls {
        use KeyCode::*;
        let gathered = std::mem::take(&mut self.controls);
        let axis = |negative, positive| f32::from(self.is_down([positive])) - f32::from(self.is_down([negative]));
        let controls = Controls {
            moving: Vec2::new(axis(KeyA, KeyD), axis(KeyW, KeyS)),
            rising: f32::from(self.is_down([KeyE, Space])) - f32::from(self.is_down([KeyQ])),
            jump: self.is_down([Space]),
            fast: self.is_down([ShiftLeft, ShiftRight]),
            spin: self.is_down([KeyR]),
            turning: Vec2::new(axis(ArrowLeft, ArrowRight), axis(ArrowUp, ArrowDown)),
            ..gathered
        };
        self.pressed.clear();
        controls
    }
}
