//! The formats that other tools read.

mod rocpd;
