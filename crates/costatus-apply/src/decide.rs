//! Takes one object through the planner's steps, until it is known what becomes of it.

use costatus_core::plan::{
    AfterInvalid, Apply, ApplyOutcome, ApplyStep, Cause, FIELD_MANAGER, LiveMetadata, ObstacleSearch,
    Replacement, Rewrite, Update, has_untracked_manifest,
};
use costatus_kube::{ApiError, Failure};
use kube::api::{DynamicObject, ObjectMeta};
use serde_json::{Value, json};

use crate::object_api::{Mode, ObjectApi, WriteError};
use crate::other_configs::OtherConfigs;

/// What becomes of one object.
#[derive(Debug)]
pub enum Decision<'a> {
    /// Nothing is to be written.
    Done(ApplyOutcome),
    /// One apply was enough, and has been made in the given mode.
    Applied {
        /// The object's metadata before that. `None` if the apply created it.
        before: Option<Box<ObjectMeta>>,
        /// The API server's answer.
        reply: Box<DynamicObject>,
        /// Why the object is still not as the bundle has it.
        shortcoming: Option<Cause>,
    },
    /// The API server has accepted this rewrite in a dry run. It is yet to be written.
    Rewrite {
        /// The object's metadata as the rewrite was worked out.
        before: Box<ObjectMeta>,
        /// What to write.
        rewrite: Box<Rewrite<'a>>,
        /// The answer to the dry run.
        reply: Box<DynamicObject>,
    },
    /// The object is to be deleted and created again, and a dry run has shown that it can be created.
    Replace {
        /// The object.
        live: LiveMetadata,
        /// The new one.
        replacement: Box<Replacement>,
        /// The fields that can't be changed. `None` for a Job that has changed, which must run again in any case.
        fields: Option<String>,
    },
}

/// Reads the object of `apply`, and finds what becomes of it. Only a plain apply is made here, in `mode`, because
/// that is also the cheapest way to learn that it is enough. After an error of the kind Conflict, call this again.
pub async fn decide<'a>(
    api: &ObjectApi<'_>,
    apply: &'a Apply,
    others: &OtherConfigs,
    mode: Mode,
) -> Result<Decision<'a>, ApiError> {
    let before = api.read().await?;
    let live = before.clone().map(LiveMetadata::from);
    let mut step = apply.step(live.as_ref());
    if let (ApplyStep::AskOwner(owner), Some(live)) = (&step, &live)
        && others.has_dropped(owner, &apply.id).await?
    {
        step = apply.step_as_heir(live);
    }
    match (step, before.zip(live)) {
        (ApplyStep::Done(outcome), _) => Ok(Decision::Done(outcome)),
        (ApplyStep::AskOwner(owner), _) => Ok(failed(Cause::OwnedByOther(format!("config/{owner}")))),
        (ApplyStep::Replace, Some((_, live))) => {
            let whole = read_whole(api, &live).await?;
            match Update::new(apply, &whole.metadata) {
                Ok(update) => {
                    replace(api, apply, &whole.metadata, Rewrite::new(update, &json!(whole)), None).await
                }
                Err(cause) => Ok(failed(cause)),
            }
        }
        (ApplyStep::Update, Some((before, live))) => update(api, apply, before, &live, mode).await,
        (ApplyStep::Create, _) | (_, None) => {
            match api.apply(FIELD_MANAGER, apply.manifest(), None, mode).await {
                Ok(reply) => Ok(Decision::Applied { before: None, reply: reply.into(), shortcoming: None }),
                Err(error) => Ok(failed(error.into_invalid(&apply.id)?.0)),
            }
        }
    }
}

async fn update<'a>(
    api: &ObjectApi<'_>,
    apply: &'a Apply,
    before: ObjectMeta,
    live: &LiveMetadata,
    mode: Mode,
) -> Result<Decision<'a>, ApiError> {
    match Update::new(apply, &before) {
        Err(cause) => return Ok(failed(cause)),
        Ok(update) if update.is_plain() && !has_untracked_manifest(&before) => {
            match api.apply(&update.manager, update.manifest, Some(&before), mode).await {
                Ok(reply) => {
                    let shortcoming = update.shortcoming;
                    return Ok(Decision::Applied {
                        before: Some(before.into()),
                        reply: reply.into(),
                        shortcoming,
                    });
                }
                Err(WriteError::Invalid(..)) => {}
                Err(error) => return Ok(failed(error.into_invalid(&apply.id)?.0)),
            }
        }
        Ok(_) => {}
    }
    rewrite(api, apply, read_whole(api, live).await?).await
}

/// The whole object, if it is still the one that `live` was read from, with the same owner.
async fn read_whole(api: &ObjectApi<'_>, live: &LiveMetadata) -> Result<DynamicObject, ApiError> {
    let is_the_same = |whole: &DynamicObject| {
        let now = LiveMetadata::from(whole.metadata.clone());
        now.uid == live.uid && now.owning_config() == live.owning_config()
    };
    api.read_whole().await?.filter(is_the_same).ok_or_else(|| ApiError {
        failure: Failure::Conflict,
        message: "it changed while it was being read".into(),
    })
}

/// Why no server-side apply can take `manifest`: a misspelt field, or one key twice in a list. The dry runs of a
/// patch and of a creation let those pass. Any other answer is about the live object, and says nothing here.
async fn malformation(
    api: &ObjectApi<'_>,
    apply: &Apply,
    manifest: &Value,
) -> Result<Option<Cause>, ApiError> {
    match api.apply(FIELD_MANAGER, manifest.clone(), None, Mode::DryRun).await {
        Err(WriteError::Malformed(error)) => Ok(Some(error.into_cause(&apply.id))),
        Err(WriteError::Other(error))
            if error.failure.is_unanswered() || error.failure == Failure::Denied =>
        {
            Err(error)
        }
        _ => Ok(None),
    }
}

async fn rewrite<'a>(
    api: &ObjectApi<'_>,
    apply: &'a Apply,
    mut whole: DynamicObject,
) -> Result<Decision<'a>, ApiError> {
    if has_untracked_manifest(&whole.metadata) {
        // The answer to any apply lists the fields, all under one owner. This one sets nothing.
        let nothing = json!(DynamicObject::new(&apply.id.name, &apply.resource));
        match api.apply(FIELD_MANAGER, nothing, None, Mode::DryRun).await {
            Ok(reply) => whole.metadata.managed_fields = reply.metadata.managed_fields,
            Err(error) => return Ok(failed(error.into_invalid(&apply.id)?.0)),
        }
    }
    let (object, before) = (json!(whole), Box::new(whole.metadata));
    let mut rewrite = match Update::new(apply, &before) {
        Ok(update) => Box::new(Rewrite::new(update, &object)),
        Err(cause) => return Ok(failed(cause)),
    };
    if let Some(cause) = malformation(api, apply, &rewrite.update().manifest).await? {
        return Ok(failed(cause));
    }
    let (refusal, invalid) = match api.try_as(&object, &rewrite.object_without(&[])).await {
        Ok(reply) => return Ok(Decision::Rewrite { before, rewrite, reply: reply.into() }),
        Err(error) => error.into_invalid(&apply.id)?,
    };
    if let Some(reply) = remove_obstacles(api, &object, &mut rewrite).await? {
        return Ok(Decision::Rewrite { before, rewrite, reply: reply.into() });
    }
    match apply.after_invalid(&ObjectMeta::clone(&before).into(), &object, &invalid, refusal) {
        AfterInvalid::Fail(cause) => Ok(failed(cause)),
        AfterInvalid::Replace { fields } => replace(api, apply, &before, *rewrite, Some(fields)).await,
    }
}

/// Has `rewrite` remove the fields that are in the way, and gives the answer to its dry run. `None` if even the bare
/// manifest is invalid.
async fn remove_obstacles(
    api: &ObjectApi<'_>,
    live: &Value,
    rewrite: &mut Rewrite<'_>,
) -> Result<Option<DynamicObject>, ApiError> {
    let all: Vec<_> = (0..rewrite.extra_fields()).collect();
    if all.is_empty() {
        return Ok(None);
    }
    let Some(mut accepted) = if_valid(api.try_as(live, &rewrite.object_without(&all)).await)? else {
        return Ok(None);
    };
    let mut search = ObstacleSearch::new(all.len());
    while let Some(left_out) = search.next_trial() {
        let reply = if_valid(api.try_as(live, &rewrite.object_without(&left_out)).await)?;
        search.note(reply.is_some());
        accepted = reply.unwrap_or(accepted);
    }
    rewrite.remove(&search.into_obstacles());
    Ok(Some(accepted))
}

async fn replace<'a>(
    api: &ObjectApi<'_>,
    apply: &'a Apply,
    old: &ObjectMeta,
    rewrite: Rewrite<'_>,
    fields: Option<String>,
) -> Result<Decision<'a>, ApiError> {
    let replacement = Box::new(rewrite.into_replacement());
    if let Some(cause) = replacement.obstacle(old) {
        return Ok(failed(cause));
    }
    let refusal = match api.try_to_create(&replacement.manifest).await {
        Ok(()) => malformation(api, apply, &replacement.manifest).await?,
        Err(WriteError::Other(error)) if error.failure == Failure::Refused => {
            Some(error.into_cause(&apply.id))
        }
        Err(error) => Some(error.into_invalid(&apply.id)?.0),
    };
    Ok(match refusal {
        Some(cause) => failed(Cause::NotReplaceable(cause.into())),
        None => Decision::Replace { live: old.clone().into(), replacement, fields },
    })
}

fn if_valid(reply: Result<DynamicObject, WriteError>) -> Result<Option<DynamicObject>, ApiError> {
    match reply {
        Ok(object) => Ok(Some(object)),
        Err(WriteError::Invalid(..)) => Ok(None),
        Err(WriteError::Malformed(error) | WriteError::Other(error)) => Err(error),
    }
}

fn failed<'a>(cause: Cause) -> Decision<'a> {
    Decision::Done(ApplyOutcome::Failed(cause))
}
