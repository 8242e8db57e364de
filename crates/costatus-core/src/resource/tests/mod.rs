mod harness;
mod jobs;
mod members;
mod restarts;
mod timers;
mod unreadable;
