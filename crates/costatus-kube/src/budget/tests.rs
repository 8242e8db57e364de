use std::future::pending;

use futures::FutureExt;
use tokio::task::JoinSet;
use tokio::time::sleep;

use super::*;

const REQUEST: Duration = Duration::from_millis(10);

/// Starts that many tasks of a new share, each of which takes `time` once it has a slot.
fn load(budget: &Budget, lane: Lane, tasks: &mut JoinSet<()>, count: usize, time: Duration) {
    let share = budget.share();
    for _ in 0..count {
        let share = share.clone();
        tasks.spawn(async move { share.run(lane, || sleep(time)).await });
    }
}

async fn wait_of_a_newcomer(budget: &Budget, lane: Lane) -> Duration {
    let since = Instant::now();
    budget.share().run(lane, || async { since.elapsed() }).await
}

#[tokio::test(start_paused = true)]
async fn quick_work_of_any_number_of_shares_stays_within_the_quick_slots() {
    let (budget, mut tasks) = (Budget::default(), JoinSet::new());
    (0..1000).for_each(|_| load(&budget, Lane::Change, &mut tasks, 2, REQUEST));
    let mut most = 0;
    while tasks.join_next().await.is_some() {
        most = most.max(budget.in_use(Lane::Change));
    }
    assert_eq!((most, budget.in_use(Lane::Change)), (16, 0));
}

#[tokio::test(start_paused = true)]
async fn a_huge_or_hanging_share_delays_no_other() {
    for time in [REQUEST, Duration::from_secs(30)] {
        let (budget, mut tasks) = (Budget::default(), JoinSet::new());
        load(&budget, Lane::Change, &mut tasks, 20_000, time);
        for _ in 0..20 {
            sleep(Duration::from_secs(1)).await;
            assert!(budget.waiting(Lane::Change) > 0 && budget.in_use(Lane::Change) <= 128);
            assert_eq!(wait_of_a_newcomer(&budget, Lane::Change).await, Duration::ZERO);
        }
    }
}

#[tokio::test(start_paused = true)]
async fn many_hanging_shares_stay_within_the_total_and_hold_up_no_other_lane() {
    let (budget, mut tasks) = (Budget::default(), JoinSet::new());
    (0..20).for_each(|_| load(&budget, Lane::Change, &mut tasks, 500, Duration::from_hours(1)));
    sleep(Duration::from_mins(1)).await;
    assert!((128..256).contains(&budget.in_use(Lane::Change)), "{}", budget.in_use(Lane::Change));
    for lane in Lane::ALL {
        assert_eq!(wait_of_a_newcomer(&budget, lane).await, Duration::ZERO, "{lane:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn shares_take_turns() {
    let (budget, mut tasks) = (Budget::default(), JoinSet::new());
    (0..32).for_each(|_| load(&budget, Lane::Change, &mut tasks, 500, REQUEST));
    sleep(Duration::from_millis(105)).await;
    // The rest of the requests under way, then one turn of each of the 32 shares in 16 slots.
    assert_eq!(wait_of_a_newcomer(&budget, Lane::Change).await, REQUEST / 2 + 2 * REQUEST);
}

#[tokio::test(start_paused = true)]
async fn a_waiter_that_gives_up_leaks_no_slot_even_if_it_was_granted_one() {
    let budget = Budget::default();
    let (first, second) = (budget.share(), budget.share());
    let held = [first.slot(Lane::Files).await, budget.share().slot(Lane::Files).await];
    let (mut early, mut late) = (Box::pin(first.slot(Lane::Files)), Box::pin(second.slot(Lane::Files)));
    assert!((&mut early).now_or_never().is_none() && (&mut late).now_or_never().is_none());
    drop(early);
    assert_eq!(budget.waiting(Lane::Files), 1);
    drop(held);
    assert_eq!(budget.in_use(Lane::Files), 1);
    drop(late);
    assert_eq!(budget.in_use(Lane::Files), 0);
}

#[tokio::test(start_paused = true)]
async fn a_long_wait_counts_as_a_shortage() {
    let (budget, mut tasks) = (Budget::default(), JoinSet::new());
    for share in std::iter::repeat_with(|| budget.share()).take(8) {
        tasks.spawn(async move {
            drop(tokio::time::timeout(2 * LONG_WAIT, share.run(Lane::Files, pending::<()>)).await)
        });
    }
    sleep(Duration::from_secs(3)).await;
    assert_eq!(budget.shortages(Shortage::Slots), 0);
    assert!(wait_of_a_newcomer(&budget, Lane::Files).await > LONG_WAIT);
    assert_eq!(budget.shortages(Shortage::Slots), 1);
}

#[test]
fn watches_leave_the_lanes_their_files() {
    let budget = Budget::default();
    budget.fit_into(1024);
    let take_all = |need| std::iter::from_fn(|| budget.watch_connection(need)).collect::<Vec<_>>();
    let (optional, required) = (take_all(WatchNeed::Optional), take_all(WatchNeed::Required));
    assert_eq!((optional.len(), required.len()), (48, 464));
    let lanes: usize = Lane::ALL.iter().map(|lane| lane.limits().total).sum();
    assert!(budget.watch_connections() + lanes + 32 <= 1024);
    drop((optional, required));
    assert_eq!(budget.watch_connections(), 0);
}
