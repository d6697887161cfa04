//! A Redis Cluster that the tests start and form with `redis-cli`, standing in for a user's own.

use std::process::Command;

use super::servers::free_port;
use super::{REDIS, Ran, TestServer, conda_bin, succeed, wait_until};

/// The primaries come first.
pub struct TestCluster {
    pub nodes: Vec<TestServer>,
}

impl TestCluster {
    /// Three primaries, with `replicas` each.
    pub fn new(replicas: usize, args: &[&str]) -> Self {
        let nodes = Vec::from_iter((0..3 * (1 + replicas)).map(|_| Self::node(args)));
        let addresses = nodes.iter().map(|it| format!("127.0.0.1:{}", it.port));
        let addresses = Vec::from_iter(addresses).join(" ");
        Self::manage(&format!("create {addresses} --cluster-replicas {replicas}"));
        let cluster = Self { nodes };
        for node in &cluster.nodes {
            wait_until("the cluster is up", || {
                node.ask::<String>("CLUSTER INFO")
                    .contains("cluster_state:ok")
                    && !node
                        .ask::<String>("INFO")
                        .contains("master_link_status:down")
            });
        }
        cluster
    }

    /// A node that is in no cluster yet.
    pub fn node(args: &[&str]) -> TestServer {
        let bus = free_port().to_string();
        let own = [
            "--cluster-enabled",
            "yes",
            "--cluster-port",
            &bus,
            "--repl-diskless-sync-delay",
            "0",
        ];
        TestServer::redis(&[&own, args].concat())
    }

    /// Runs `redis-cli --cluster`.
    pub fn manage(line: &str) -> Ran {
        let mut command = Command::new(conda_bin(REDIS).join("redis-cli"));
        succeed(
            command
                .arg("--cluster")
                .args(line.split(' '))
                .arg("--cluster-yes"),
        )
    }

    /// How often all nodes together have run a command. One that they turned away does not count.
    pub fn calls(&self, command: &str) -> u64 {
        self.statistic(&format!("cmdstat_{command}:calls="))
    }

    pub fn statistic(&self, name: &str) -> u64 {
        self.nodes.iter().map(|it| it.statistic(name)).sum()
    }

    pub fn ask_all(&self, line: &str) {
        self.nodes.iter().for_each(|node| node.ask::<()>(line));
    }
}
