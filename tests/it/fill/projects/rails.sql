-- In the manner of Rails: polymorphic columns, few foreign keys, nullable unique tokens.
CREATE TABLE `users` (
  `id` bigint NOT NULL AUTO_INCREMENT,
  `email` varchar(255) NOT NULL DEFAULT '',
  `encrypted_password` varchar(255) NOT NULL DEFAULT '',
  `reset_token` varchar(255) DEFAULT NULL,
  `role` int NOT NULL DEFAULT '0',
  `admin` tinyint(1) DEFAULT '0',
  `preferences` json DEFAULT (json_object()),
  `invited_by_id` bigint DEFAULT NULL,
  `deleted_at` datetime(6) DEFAULT NULL,
  `created_at` datetime(6) NOT NULL,
  PRIMARY KEY (`id`),
  UNIQUE KEY `index_users_on_email` (`email`),
  UNIQUE KEY `index_users_on_lower_email` ((lower(`email`))),
  UNIQUE KEY `index_users_on_reset_token` (`reset_token`),
  CONSTRAINT `fk_rails_01` FOREIGN KEY (`invited_by_id`) REFERENCES `users` (`id`)
);
CREATE TABLE `articles` (
  `id` bigint NOT NULL AUTO_INCREMENT PRIMARY KEY,
  `user_id` bigint NOT NULL,
  `slug` varchar(255) NOT NULL,
  `body` mediumtext,
  `rating` float DEFAULT NULL,
  `lock_version` int NOT NULL DEFAULT '0',
  UNIQUE KEY `index_articles_on_user_id_and_slug` (`user_id`, `slug`),
  FULLTEXT KEY `index_articles_on_body` (`body`)
);
CREATE TABLE `tags` (`id` int NOT NULL AUTO_INCREMENT PRIMARY KEY, `name` varchar(255) COLLATE utf8mb4_bin UNIQUE);
CREATE TABLE `taggings` (
  `id` int NOT NULL AUTO_INCREMENT PRIMARY KEY,
  `tag_id` int DEFAULT NULL,
  `taggable_type` varchar(255) DEFAULT NULL,
  `taggable_id` bigint DEFAULT NULL,
  `context` varchar(128) DEFAULT NULL,
  UNIQUE KEY `taggings_idx` (`tag_id`, `taggable_id`, `taggable_type`, `context`),
  CONSTRAINT `fk_rails_02` FOREIGN KEY (`tag_id`) REFERENCES `tags` (`id`)
);
CREATE TABLE `articles_tags` (
  `article_id` bigint NOT NULL,
  `tag_id` bigint NOT NULL,
  UNIQUE KEY `index_articles_tags` (`article_id`, `tag_id`)
);
CREATE TABLE `schema_migrations` (`version` varchar(255) NOT NULL PRIMARY KEY);
INSERT INTO `schema_migrations` VALUES ('20240131120000');
