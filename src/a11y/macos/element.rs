//! One element of the Accessibility API, with safe calls.

use accessibility_sys::*;
use core_foundation::array::{CFArray, CFArrayRef};
use core_foundation::base::{CFGetTypeID, CFHash, CFRange, CFType, CFTypeRef, TCFType};
use core_foundation::boolean::CFBoolean;
use core_foundation::number::CFNumber;
use core_foundation::string::CFString;
use core_graphics::geometry::{CGPoint, CGSize};

use crate::geometry::{Point, Rect};

const PATIENCE: f32 = 1.0;

#[derive(Clone, PartialEq)]
pub struct Element(CFType);

// SAFETY: an element is an immutable token, and the API may be called from any thread.
unsafe impl Send for Element {}

impl Element {
    pub fn system() -> Self {
        // SAFETY: it makes a new element, which is ours to release. Its time-out holds for all elements.
        unsafe {
            let system = AXUIElementCreateSystemWide();
            AXUIElementSetMessagingTimeout(system, PATIENCE);
            Self(CFType::wrap_under_create_rule(system.cast()))
        }
    }

    pub fn app(pid: u32) -> Self {
        // SAFETY: it makes a new element for any pid, which is ours to release.
        Self(unsafe { CFType::wrap_under_create_rule(AXUIElementCreateApplication(pid as i32).cast()) })
    }

    pub fn at(point: Point) -> Option<Self> {
        let (system, mut found) = (Self::system(), std::ptr::null_mut());
        // SAFETY: on success it writes an element that is ours to release.
        unsafe {
            let error = AXUIElementCopyElementAtPosition(system.raw(), point.x as f32, point.y as f32, &raw mut found);
            (error == kAXErrorSuccess && !found.is_null()).then(|| Self(CFType::wrap_under_create_rule(found.cast())))
        }
    }

    pub fn identity(&self) -> String {
        // SAFETY: it is a live object.
        format!("{:x}", unsafe { CFHash(self.0.as_CFTypeRef()) })
    }

    pub fn pid(&self) -> Option<u32> {
        let mut pid = 0;
        // SAFETY: it writes one number.
        (unsafe { AXUIElementGetPid(self.raw(), &raw mut pid) } == kAXErrorSuccess).then_some(pid.unsigned_abs())
    }

    pub fn get(&self, name: &'static str) -> Option<CFType> {
        let mut value: CFTypeRef = std::ptr::null();
        // SAFETY: on success it writes an object that is ours to release.
        unsafe {
            let error = AXUIElementCopyAttributeValue(self.raw(), key(name).as_concrete_TypeRef(), &raw mut value);
            (error == kAXErrorSuccess && !value.is_null()).then(|| CFType::wrap_under_create_rule(value))
        }
    }

    pub fn text(&self, name: &'static str) -> Option<String> {
        Some(self.get(name)?.downcast::<CFString>()?.to_string()).filter(|text| !text.is_empty())
    }

    /// A truth value counts as 0 or 1.
    pub fn number(&self, name: &'static str) -> Option<i64> {
        let value = self.get(name)?;
        let flag = value.downcast::<CFBoolean>().map(|flag| bool::from(flag).into());
        flag.or_else(|| value.downcast::<CFNumber>()?.to_i64())
    }

    pub fn element(&self, name: &'static str) -> Option<Self> {
        self.get(name).and_then(Self::checked)
    }

    /// `None` only if the app does not answer: an element may well have no such list.
    pub fn elements(&self, name: &'static str, most: usize) -> Option<Vec<Self>> {
        let mut list: CFArrayRef = std::ptr::null();
        // SAFETY: on success it writes an array of objects that is ours to release.
        unsafe {
            let (name, most) = (key(name), most as isize);
            let error = AXUIElementCopyAttributeValues(self.raw(), name.as_concrete_TypeRef(), 0, most, &raw mut list);
            if error != kAXErrorSuccess || list.is_null() {
                return (error != kAXErrorCannotComplete && error != kAXErrorInvalidUIElement).then(Vec::new);
            }
            let list = CFArray::<CFType>::wrap_under_create_rule(list);
            Some(list.iter().filter_map(|item| Self::checked(item.clone())).collect())
        }
    }

    /// In points.
    pub fn bounds(&self) -> Option<Rect> {
        let at = self.unpack("AXPosition", kAXValueTypeCGPoint, CGPoint::default())?;
        let size = self.unpack("AXSize", kAXValueTypeCGSize, CGSize::default())?;
        Some(Rect::new(at.x as i32, at.y as i32, size.width as i32, size.height as i32))
    }

    pub fn selected_length(&self) -> Option<usize> {
        Some(self.unpack("AXSelectedTextRange", kAXValueTypeCFRange, CFRange::init(0, 0))?.length.unsigned_abs())
    }

    pub fn is_settable(&self, name: &'static str) -> bool {
        let mut settable = 0;
        // SAFETY: it writes one byte.
        let error =
            unsafe { AXUIElementIsAttributeSettable(self.raw(), key(name).as_concrete_TypeRef(), &raw mut settable) };
        error == kAXErrorSuccess && settable != 0
    }

    pub fn switch_on(&self, name: &'static str) -> bool {
        let (name, on) = (key(name), CFBoolean::true_value());
        // SAFETY: all three are live objects.
        unsafe {
            AXUIElementSetAttributeValue(self.raw(), name.as_concrete_TypeRef(), on.as_CFTypeRef()) == kAXErrorSuccess
        }
    }

    pub fn perform(&self, action: &'static str) -> bool {
        // SAFETY: both are live objects.
        unsafe { AXUIElementPerformAction(self.raw(), key(action).as_concrete_TypeRef()) == kAXErrorSuccess }
    }

    /// `T` has to be the structure that `kind` names.
    fn unpack<T>(&self, name: &'static str, kind: AXValueType, mut into: T) -> Option<T> {
        let value = self.get(name)?;
        // SAFETY: the value is checked to be an AXValue, which writes only if it is of this kind.
        let is_read = unsafe {
            CFGetTypeID(value.as_CFTypeRef()) == AXValueGetTypeID()
                && AXValueGetValue(value.as_CFTypeRef() as AXValueRef, kind, (&raw mut into).cast())
        };
        is_read.then_some(into)
    }

    fn checked(value: CFType) -> Option<Self> {
        // SAFETY: it takes nothing.
        (value.type_of() == unsafe { AXUIElementGetTypeID() }).then_some(Self(value))
    }

    fn raw(&self) -> AXUIElementRef {
        self.0.as_CFTypeRef() as AXUIElementRef
    }
}

fn key(name: &'static str) -> CFString {
    CFString::from_static_string(name)
}
