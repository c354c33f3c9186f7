//! GPUs and other devices: the back ends, and what every format makes of their activities.

mod avail;
mod fat_binary;
mod formats;
mod limits;
mod opencl;
mod rocm;
mod roctx;
mod smi;
mod vaapi;
