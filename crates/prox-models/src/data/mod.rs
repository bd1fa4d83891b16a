pub mod response;
pub mod survival;
