//! Controls, from UI Automation.

use windows::Win32::Foundation::{HWND, POINT, RECT};
use windows::Win32::System::Com::{CLSCTX_INPROC_SERVER, CoCreateInstance, CoIncrementMTAUsage};
use windows::Win32::UI::Accessibility::*;
use windows::core::{BOOL, Interface};

use crate::a11y::LONGEST;
use crate::a11y::elements::{System, Told};
use crate::a11y::roles::common::*;
use crate::a11y::roles::{self, State, States};
use crate::geometry::{Point, Rect};
use crate::scene::{Window, WindowId};
use crate::text::clip;

const PATIENCE_MS: u32 = 1000;
/// In the state that MSAA gives.
const IS_DEFAULT: u32 = 0x100;
const ROLES: [(UIA_CONTROLTYPE_ID, u32); 29] = [
    (UIA_ButtonControlTypeId, BUTTON),
    (UIA_SplitButtonControlTypeId, BUTTON),
    (UIA_HyperlinkControlTypeId, LINK),
    (UIA_CheckBoxControlTypeId, CHECK_BOX),
    (UIA_RadioButtonControlTypeId, RADIO),
    (UIA_ComboBoxControlTypeId, COMBO_BOX),
    (UIA_EditControlTypeId, TEXT),
    (UIA_DocumentControlTypeId, roles::WEB_DOCUMENT),
    (UIA_TextControlTypeId, LABEL),
    (UIA_ImageControlTypeId, IMAGE),
    (UIA_MenuControlTypeId, MENU),
    (UIA_MenuBarControlTypeId, MENU_BAR),
    (UIA_MenuItemControlTypeId, MENU_ITEM),
    (UIA_ListControlTypeId, LIST),
    (UIA_TreeControlTypeId, LIST),
    (UIA_DataGridControlTypeId, LIST),
    (UIA_ListItemControlTypeId, CELL),
    (UIA_TreeItemControlTypeId, CELL),
    (UIA_DataItemControlTypeId, CELL),
    (UIA_HeaderItemControlTypeId, CELL),
    (UIA_TabItemControlTypeId, TAB),
    (UIA_SliderControlTypeId, SLIDER),
    (UIA_ScrollBarControlTypeId, SLIDER),
    (UIA_ThumbControlTypeId, SLIDER),
    (UIA_StatusBarControlTypeId, STATUS_BAR),
    (UIA_WindowControlTypeId, FRAME),
    (UIA_PaneControlTypeId, roles::PANEL),
    (UIA_CustomControlTypeId, CANVAS),
    (UIA_GroupControlTypeId, roles::PANEL),
];

pub struct Controls {
    automation: IUIAutomation,
    walker: IUIAutomationTreeWalker,
    desktop: IUIAutomationElement,
}

#[derive(Clone)]
pub struct Element(IUIAutomationElement);

// SAFETY: every thread here is in COM's multithreaded apartment, whose objects any of them may use.
unsafe impl Send for Controls {}
// SAFETY: as above.
unsafe impl Send for Element {}

fn pattern<P: Interface>(element: &IUIAutomationElement, id: UIA_PATTERN_ID) -> Option<P> {
    // SAFETY: a call of a live COM object.
    unsafe { element.GetCurrentPatternAs(id) }.ok()
}

/// The end of a list is a call that succeeds and gives nothing. The outer `None` is a real failure.
fn optional(given: windows::core::Result<IUIAutomationElement>) -> Option<Option<Element>> {
    given.map_or_else(|error| error.code().is_ok().then_some(None), |element| Some(Some(Element(element))))
}

impl System for Controls {
    type Element = Element;
    const LISTS_SHORTCUTS: bool = false;

    fn connect() -> Option<Self> {
        // SAFETY: COM is set up first, and the rest are calls of live objects.
        unsafe {
            CoIncrementMTAUsage().ok()?;
            let timed: IUIAutomation2 = CoCreateInstance(&CUIAutomation8, None, CLSCTX_INPROC_SERVER).ok()?;
            timed.SetConnectionTimeout(PATIENCE_MS).and(timed.SetTransactionTimeout(PATIENCE_MS)).ok()?;
            let (walker, desktop) = (timed.ControlViewWalker().ok()?, timed.GetRootElement().ok()?);
            Some(Self { walker, desktop, automation: timed.cast().ok()? })
        }
    }

    fn of_window(&self, window: &Window) -> Option<Element> {
        // SAFETY: a call of a live COM object, which takes any handle.
        unsafe { self.automation.ElementFromHandle(handle(window.id)) }.ok().map(Element)
    }

    fn at(&self, Point { x, y }: Point) -> Option<Element> {
        // SAFETY: a call of a live COM object.
        unsafe { self.automation.ElementFromPoint(POINT { x, y }) }.ok().map(Element)
    }

    fn focused(&self) -> Option<Element> {
        // SAFETY: a call of a live COM object.
        unsafe { self.automation.GetFocusedElement() }.ok().map(Element)
    }

    fn parent(&self, of: &Element) -> Option<Element> {
        // SAFETY: calls of live COM objects.
        unsafe {
            let parent = self.walker.GetParentElement(&of.0).ok()?;
            (!self.automation.CompareElements(&parent, &self.desktop).ok()?.as_bool()).then_some(Element(parent))
        }
    }

    fn children(&self, of: &Element, most: usize) -> Option<Vec<Element>> {
        // SAFETY: a call of a live COM object.
        let (mut all, mut next) = (Vec::new(), optional(unsafe { self.walker.GetFirstChildElement(&of.0) })?);
        while let Some(child) = next.filter(|_| all.len() < most) {
            // SAFETY: as above.
            next = optional(unsafe { self.walker.GetNextSiblingElement(&child.0) })?;
            all.push(child);
        }
        Some(all)
    }

    fn read(&self, Element(element): &Element) -> Option<Told> {
        let yes = |answer: windows::core::Result<BOOL>| answer.is_ok_and(BOOL::as_bool);
        // SAFETY: calls of live COM objects. The array of the id is ours, holds as many numbers as it says, and is freed once.
        unsafe {
            let array = element.GetRuntimeId().ok().filter(|array| !array.is_null())?;
            let (numbers, count) = ((*array).pvData.cast::<i32>(), (*array).rgsabound[0].cElements as usize);
            let identity =
                (!numbers.is_null() && count > 0).then(|| format!("{:?}", std::slice::from_raw_parts(numbers, count)));
            let _ = windows::Win32::System::Ole::SafeArrayDestroy(array);

            let (kind, bounds) = (element.CurrentControlType().ok()?, rect(element.CurrentBoundingRectangle().ok()?));
            let mut number = ROLES.iter().find(|(known, _)| *known == kind).map_or(GROUP, |(_, number)| *number);
            let has_text = [TEXT, COMBO_BOX, roles::WEB_DOCUMENT].contains(&number);
            let value = has_text.then(|| pattern::<IUIAutomationValuePattern>(element, UIA_ValuePatternId)).flatten();
            let whole = has_text.then(|| pattern::<IUIAutomationTextPattern>(element, UIA_TextPatternId)).flatten();
            let is_page = ["Chrome", "Gecko", "InternetExplorer"]
                .contains(&element.CurrentFrameworkId().unwrap_or_default().to_string().as_str());
            let editable = value.as_ref().map_or(whole.is_some() && !is_page, |value| !yes(value.CurrentIsReadOnly()));
            let length = |range: windows::core::Result<IUIAutomationTextRange>| {
                range.and_then(|range| range.GetText(1 << 20)).map_or(0, |text| text.len())
            };
            let selection = |whole: &IUIAutomationTextPattern| {
                (length(whole.GetSelection().and_then(|all| all.GetElement(0))), length(whole.DocumentRange()))
            };
            let (is_document, aria) =
                (number == roles::WEB_DOCUMENT, element.CurrentAriaRole().unwrap_or_default().to_string());
            let as_window = || pattern::<IUIAutomationWindowPattern>(element, UIA_WindowPatternId);
            let is_modal = || as_window().is_some_and(|it| yes(it.CurrentIsModal()));
            number = match number {
                _ if has_text && element.CurrentIsPassword().ok()?.as_bool() => PASSWORD,
                _ if aria.ends_with("dialog") || (number == FRAME && is_modal()) => DIALOG,
                _ if aria == "form" => FORM,
                _ if is_document && !is_page => TEXT,
                number => number,
            };

            let toggled = pattern::<IUIAutomationTogglePattern>(element, UIA_TogglePatternId)
                .and_then(|it| it.CurrentToggleState().ok());
            let selected = pattern::<IUIAutomationSelectionItemPattern>(element, UIA_SelectionItemPatternId)
                .is_some_and(|it| yes(it.CurrentIsSelected()));
            let legacy = pattern::<IUIAutomationLegacyIAccessiblePattern>(element, UIA_LegacyIAccessiblePatternId)
                .and_then(|it| it.CurrentState().ok());
            let states = States::default()
                .with(State::Showing, !yes(element.CurrentIsOffscreen()))
                .with(State::Enabled, yes(element.CurrentIsEnabled()))
                .with(State::Focused, yes(element.CurrentHasKeyboardFocus()))
                .with(State::Editable, editable)
                .with(State::MultiLine, is_document && !is_page)
                .with(State::Checked, toggled == Some(ToggleState_On) || (selected && number == RADIO))
                .with(State::Selected, selected && number != RADIO)
                .with(State::IsDefault, legacy.is_some_and(|state| state & IS_DEFAULT != 0))
                .with(
                    State::HasPopup,
                    number == MENU_ITEM
                        && pattern::<IUIAutomationExpandCollapsePattern>(element, UIA_ExpandCollapsePatternId)
                            .is_some(),
                );
            let keys = |binding: windows::core::Result<windows::core::BSTR>| {
                roles::bindings(&binding.unwrap_or_default().to_string())
            };
            Some(Told {
                identity: identity?,
                pid: element.CurrentProcessId().ok()?.unsigned_abs(),
                number,
                states,
                name: clip(&element.CurrentName().ok()?.to_string(), LONGEST as usize),
                description: clip(&element.CurrentHelpText().unwrap_or_default().to_string(), 300),
                text: value
                    .filter(|_| !is_page || !is_document)
                    .and_then(|value| value.CurrentValue().ok())
                    .map(|text| text.to_string().replace("\r\n", "\n"))
                    .unwrap_or_default(),
                bounds: Some(bounds).filter(|bounds| !bounds.is_empty()),
                mnemonic: keys(element.CurrentAccessKey()).0,
                shortcut: element.CurrentAcceleratorKey().ok().and_then(|chord| chord.to_string().parse().ok()),
                selected: whole.filter(|_| editable && number != PASSWORD).as_ref().map(selection).unwrap_or_default(),
            })
        }
    }

    fn menu_bar(&self, _: &Window) -> Option<Element> {
        None
    }

    fn focus(&self, element: &Element) -> bool {
        // SAFETY: a call of a live COM object.
        unsafe { element.0.SetFocus() }.is_ok()
    }

    fn reveal(&self, element: &Element) -> bool {
        // SAFETY: a call of a live COM object.
        pattern::<IUIAutomationScrollItemPattern>(&element.0, UIA_ScrollItemPatternId)
            .is_some_and(|item| unsafe { item.ScrollIntoView() }.is_ok())
    }
}

pub fn handle(id: WindowId) -> HWND {
    HWND(id as usize as _)
}

pub fn rect(RECT { left, top, right, bottom }: RECT) -> Rect {
    Rect::between(left, top, right, bottom)
}
