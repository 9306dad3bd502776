//! Hears when something is copied, where the compositor has a protocol for clipboard managers. It reads none of it.

use wayland_client::protocol::wl_seat::WlSeat;
use wayland_client::{Connection, Dispatch, QueueHandle, delegate_noop, event_created_child};
use wayland_protocols::ext::data_control::v1::client::{
    ext_data_control_device_v1 as ext, ext_data_control_manager_v1::ExtDataControlManagerV1,
    ext_data_control_offer_v1::ExtDataControlOfferV1,
};
use wayland_protocols_wlr::data_control::v1::client::{
    zwlr_data_control_device_v1 as wlr, zwlr_data_control_manager_v1::ZwlrDataControlManagerV1,
    zwlr_data_control_offer_v1::ZwlrDataControlOfferV1,
};

use super::link::{Heard, Link};
use crate::desktop::Seat;
use crate::outcome::Result;

/// For the clipboard and the primary selection: a number that differs for each copy, or `None` while it is empty.
pub type Copies = [Option<u64>; 2];

/// It has a connection of its own, since the compositor ends one on which too much has piled up.
#[derive(Default)]
pub struct Watch(Option<Link>);

impl Watch {
    pub fn copies(&mut self, seat: &Seat) -> Result<Copies> {
        let alive = self.0.take().and_then(|mut link| link.sync().is_ok().then_some(link));
        Ok(self.0.insert(alive.map_or_else(|| listen(seat), Ok)?).heard.copies)
    }
}

fn listen(seat: &Seat) -> Result<Link> {
    let mut link = Link::open(seat)?;
    let seat: WlSeat = link.bind(1)?;
    match link.bind::<ZwlrDataControlManagerV1>(2) {
        Ok(manager) => drop(manager.get_data_device(&seat, &link.handle(), ())),
        Err(_) => drop(link.bind::<ExtDataControlManagerV1>(1)?.get_data_device(&seat, &link.handle(), ())),
    }
    link.sync().map(|()| link)
}

/// The two protocols differ only in their names.
macro_rules! on_selections {
    ($module:ident, $device:ident, $manager:ty, $offer:ty) => {
        impl Dispatch<$module::$device, ()> for Heard {
            fn event(
                heard: &mut Self,
                _: &$module::$device,
                event: $module::Event,
                (): &(),
                _: &Connection,
                _: &QueueHandle<Self>,
            ) {
                let (copy, offer) = match (event, &mut heard.copies) {
                    ($module::Event::Selection { id }, [clipboard, _]) => (clipboard, id),
                    ($module::Event::PrimarySelection { id }, [_, primary]) => (primary, id),
                    _ => return,
                };
                *copy = offer.inspect(|offer| offer.destroy()).map(|_| jiff::Timestamp::now().as_nanosecond() as u64);
            }

            event_created_child!(Heard, $module::$device, [$module::EVT_DATA_OFFER_OPCODE => ($offer, ())]);
        }
        delegate_noop!(Heard: $manager);
        delegate_noop!(Heard: ignore $offer);
    };
}
on_selections!(wlr, ZwlrDataControlDeviceV1, ZwlrDataControlManagerV1, ZwlrDataControlOfferV1);
on_selections!(ext, ExtDataControlDeviceV1, ExtDataControlManagerV1, ExtDataControlOfferV1);
