//! The web page, live and as a report. `docs/view.md` describes it.

mod executor_state;
mod history;
mod live;
mod page;
mod server;
mod statistics_page;

pub use live::LiveHistory;
pub use page::Report;
pub use server::serve;
pub use statistics_page::render_statistics;
