//! GPUs and other devices: the back ends, and what every format makes of their activities.

mod roctx;
mod smi;
