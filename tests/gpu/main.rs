//! GPUs and other devices: the back ends, and what every format makes of their activities.

mod fat_binary;
mod opencl;
mod roctx;
mod smi;
mod vaapi;
mod formats;
