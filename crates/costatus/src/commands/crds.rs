//! `costatus crds`.

use crate::exit::Outcome;
use crate::output;

/// Print the CRDs, ready for `kubectl apply -f -`
#[derive(clap::Args)]
pub struct Args {
    /// Also print ClusterOperator and Network, for plain Kubernetes. Never apply these on OpenShift
    #[arg(long)]
    with_openshift: bool,
}

impl Args {
    pub fn run(self) -> anyhow::Result<Outcome> {
        let mut crds = costatus_api::crds();
        if self.with_openshift {
            crds.extend(costatus_api::openshift_crds());
        }
        let documents: Vec<_> = crds.iter().map(output::yaml).collect::<Result<_, _>>()?;
        output::print(documents.join("---\n"))?;
        Ok(Outcome::Good)
    }
}
