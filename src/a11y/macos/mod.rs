//! Controls, from the Accessibility API.

mod element;

pub use self::element::Element;
use crate::a11y::LONGEST;
use crate::a11y::elements::{System, Told};
use crate::a11y::roles::common::*;
use crate::a11y::roles::{self, State, States};
use crate::geometry::Point;
use crate::policy::{Chord, Modifiers};
use crate::scene::Window;
use crate::text::clip;

pub struct Controls;

/// The element of a window, which is known by its place.
pub fn element_of(window: &Window) -> Option<Element> {
    let is_near =
        |it: crate::geometry::Rect| it.grown(2, 2).encloses(window.bounds) && window.bounds.grown(16, 16).encloses(it);
    let fits = |element: &Element| element.bounds().is_some_and(is_near);
    let app = Element::app(window.pid?);
    let listed = app.element("AXFocusedWindow").into_iter().chain(app.elements("AXWindows", 200)?).find(fits);
    // Menus and sheets are windows to the system, and not to their app.
    let upward = || std::iter::successors(Element::at(window.bounds.centre()), |it| it.element("AXParent"));
    listed.or_else(|| upward().take(40).filter(fits).last())
}

fn number(role: &str, subrole: &str) -> u32 {
    match (role, subrole) {
        (_, "AXSecureTextField") => PASSWORD,
        ("AXSheet", _) | (_, "AXDialog" | "AXSystemDialog" | "AXApplicationDialog" | "AXApplicationAlertDialog") => {
            DIALOG
        }
        (_, "AXTabButton") => TAB,
        (_, "AXLandmarkForm") => FORM,
        (_, "AXApplicationStatus") => STATUS_BAR,
        ("AXButton", _) => BUTTON,
        ("AXLink", _) => LINK,
        ("AXCheckBox" | "AXDisclosureTriangle", _) => CHECK_BOX,
        ("AXRadioButton", _) => RADIO,
        ("AXPopUpButton" | "AXComboBox", _) => COMBO_BOX,
        ("AXTextField" | "AXTextArea", _) => TEXT,
        ("AXStaticText", _) => LABEL,
        ("AXHeading", _) => roles::HEADING,
        ("AXImage", _) => IMAGE,
        ("AXMenu" | "AXMenuBarItem" | "AXMenuButton", _) => MENU,
        ("AXMenuBar", _) => MENU_BAR,
        ("AXMenuItem", _) => MENU_ITEM,
        ("AXList" | "AXTable" | "AXOutline" | "AXBrowser" | "AXGrid", _) => LIST,
        ("AXRow" | "AXCell", _) => CELL,
        ("AXSlider" | "AXScrollBar" | "AXSplitter" | "AXIncrementor", _) => SLIDER,
        ("AXWindow", _) => FRAME,
        ("AXWebArea", _) => roles::WEB_DOCUMENT,
        ("AXLayoutArea" | "AXUnknown", _) => CANVAS,
        ("AXGroup" | "AXScrollArea", _) => roles::PANEL,
        _ => GROUP,
    }
}

fn shortcut(item: &Element) -> Option<Chord> {
    let (key, bits) =
        (item.text("AXMenuItemCmdChar")?.to_lowercase().chars().next()?, item.number("AXMenuItemCmdModifiers")?);
    let modifiers = Modifiers { shift: bits & 1 != 0, alt: bits & 2 != 0, ctrl: bits & 4 != 0, logo: bits & 8 == 0 };
    Some(Chord { modifiers, ..Chord::typing(key) })
}

impl System for Controls {
    type Element = Element;
    const LISTS_SHORTCUTS: bool = true;

    fn connect() -> Option<Self> {
        // SAFETY: it takes nothing.
        unsafe { accessibility_sys::AXIsProcessTrusted() }.then_some(Self)
    }

    fn of_window(&self, window: &Window) -> Option<Element> {
        // Until the first is set, Electron shows no controls. Chrome wants the second, which would slow other apps.
        let (app, name) = (Element::app(window.pid?), window.app.name.to_lowercase());
        if !app.switch_on("AXManualAccessibility") && ["chrom", "edge", "brave"].iter().any(|it| name.contains(it)) {
            app.switch_on("AXEnhancedUserInterface");
        }
        element_of(window)
    }

    fn at(&self, point: Point) -> Option<Element> {
        Element::at(point)
    }

    fn focused(&self) -> Option<Element> {
        let app = Element::system().element("AXFocusedApplication")?;
        app.element("AXFocusedUIElement").or_else(|| app.element("AXFocusedWindow"))
    }

    fn parent(&self, of: &Element) -> Option<Element> {
        of.element("AXParent").filter(|parent| parent.text("AXRole").is_some_and(|role| role != "AXApplication"))
    }

    fn children(&self, of: &Element, most: usize) -> Option<Vec<Element>> {
        of.elements("AXChildren", most)
    }

    fn read(&self, element: &Element) -> Option<Told> {
        let (role, subrole) = (element.text("AXRole")?, element.text("AXSubrole").unwrap_or_default());
        let (number, bounds) = (number(&role, &subrole), element.bounds().filter(|bounds| !bounds.is_empty()));
        let (is, value) = (|name| element.number(name) == Some(1), element.text("AXValue").unwrap_or_default());
        let default = || element.element("AXTopLevelUIElement")?.element("AXDefaultButton");
        let is_default = || default().as_ref() == Some(element);
        let states = States::default()
            .with(State::Showing, bounds.is_some())
            .with(State::Enabled, element.number("AXEnabled") != Some(0))
            .with(State::Focused, is("AXFocused"))
            .with(
                State::Editable,
                [TEXT, COMBO_BOX].contains(&number) && role != "AXPopUpButton" && element.is_settable("AXValue"),
            )
            .with(State::MultiLine, role == "AXTextArea")
            .with(State::Checked, [CHECK_BOX, RADIO].contains(&number) && is("AXValue"))
            .with(State::Selected, is("AXSelected"))
            .with(State::IsDefault, number == BUTTON && is_default())
            .with(
                State::HasPopup,
                number == MENU_ITEM && element.elements("AXChildren", 1).is_some_and(|all| !all.is_empty()),
            );
        let label = || element.element("AXTitleUIElement")?.text("AXValue");
        let name = match subrole.as_str() {
            "AXCloseButton" => Some("Close Window".into()),
            _ if number == LABEL && !value.is_empty() => Some(value.clone()),
            _ => element
                .text("AXTitle")
                .or_else(label)
                .or_else(|| element.text("AXDescription"))
                .or_else(|| element.text("AXPlaceholderValue")),
        };
        Some(Told {
            identity: element.identity(),
            pid: element.pid()?,
            number,
            states,
            name: clip(&name.unwrap_or_default(), LONGEST as usize),
            description: clip(&element.text("AXHelp").unwrap_or_default(), 300),
            selected: (element.selected_length().filter(|_| number == TEXT).unwrap_or(0), value.encode_utf16().count()),
            text: if number == LABEL { String::new() } else { value },
            bounds,
            mnemonic: None,
            shortcut: (number == MENU_ITEM).then(|| shortcut(element)).flatten(),
        })
    }

    fn menu_bar(&self, window: &Window) -> Option<Element> {
        Element::app(window.pid?).element("AXMenuBar")
    }

    fn focus(&self, element: &Element) -> bool {
        element.switch_on("AXFocused")
    }

    fn reveal(&self, element: &Element) -> bool {
        element.perform("AXScrollToVisible")
    }
}
