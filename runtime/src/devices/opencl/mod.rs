//! Records the calls of OpenCL, and the commands that they enqueue, with the device's own times.
//!
//! Every queue is profiled, which [`queues`] hides from a program that did not ask for it. A command
//! gets a callback, in which the driver tells its times. So no event is held, no reference count
//! changes, and the driver is not called at the exit, when it may be gone.

mod commands;
mod device_clock;
mod devices;
mod functions;
mod invocation;
mod kernels;
mod library;
mod memory;
mod queues;
mod state;
mod waits;

use rocprof_sys_settings::{Category, Settings};

use super::BackEnd;
use crate::hooks::got::Hook;
use crate::image::Image;
use crate::session;

pub(super) const BACK_END: BackEnd =
    BackEnd { flush: |_| waits::await_callbacks(), seal: commands::give_up, ..BackEnd::IDLE };

pub(crate) fn hooks(settings: &Settings, images: &[Image]) -> Vec<&'static Hook> {
    let categories = [Category::OPENCL_API, Category::OPENCL_QUEUE];
    let is_wanted = settings.use_opencl && categories.into_iter().any(|it| settings.records(it));
    if is_wanted { library::hooks(images) } else { Vec::new() }
}

/// Whether more than the calls is wanted.
fn watches_devices() -> bool {
    session::current().is_some_and(|session| session.settings.records(Category::OPENCL_QUEUE))
}
