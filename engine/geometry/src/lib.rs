//! The cluster hierarchy, its file format and the CPU cut. Nothing here needs a GPU.
//!
//! A [`Model`] is a tree of nodes over [`Mesh`]es. A mesh is a DAG of [`Group`]s, whose [`Cluster`]s are stored in
//! compressed [`Page`]s. [`Mesh::cut`] picks one watertight level of detail, and [`Model::export`] turns a cut into
//! ordinary triangles.

mod attributes;
mod blob;
mod bounds;
mod bvh;
mod cluster;
mod collision;
mod color;
mod connect;
mod cut;
mod decode;
mod encode;
mod error;
mod export;
mod file;
mod index;
mod material;
mod mesh;
mod model;
mod pack;
mod page;
mod ray;
mod stream;
mod texture;

pub use attributes::{Attributes, Quantizer};
pub use bounds::{Aabb, Sphere, largest_stretch};
pub use bvh::{Bvh, BvhChild, BvhTarget};
pub use clastic_layout::{
    CLASS_BLENDED, CLASS_MASKED, CLUSTER_SIZE, NODE_WIDTH, PLANE_BLUE_ALPHA, PLANE_COUNT, PLANE_NORMAL,
    PLANE_RED_GREEN, PLANE_TANGENT, PLANE_UV0, PLANE_UV1,
};
pub use cluster::{Cluster, GRID_BITS, MaterialRange, Planes};
pub use collision::CollisionMesh;
pub use color::{linear_from_srgb, srgb_from_linear};
pub use connect::connect;
pub use cut::{ClusterId, Metric, Projection};
pub use encode::EncodedGroup;
pub use error::FormatError;
pub use export::{Detail, Export, Triangles};
pub use file::{FORMAT_VERSION, write_atomically};
pub use material::{AlphaMode, Material, TextureRef, Wrap};
pub use mesh::{Group, GroupId, MAX_GROUP_CLUSTERS, Mesh, Stalls};
pub use model::{Model, Node, Part};
pub use page::{Page, ResidentPage};
pub use ray::{Ray, RayHit};
pub use texture::{Texture, TextureFormat};
